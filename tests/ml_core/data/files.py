from PIL import Image


def save_grey(path, shade):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (4, 4), shade).save(path, "PNG")


def described(sources):
    return [
        (item.id, item.label, sources.images.open(item.Index).getpixel((0, 0))) for item in sources.items.itertuples()
    ]
