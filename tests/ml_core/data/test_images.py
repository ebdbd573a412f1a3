import io

import numpy as np
import pytest
from PIL import Image

from ml_core.data.images import Picture, decode
from ml_core.data.stimuli import stimulus


def pixel_digest(image):
    return Picture(image).digest()


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("image", "kind", "colour"),
    [
        (Image.fromarray(np.full((2, 2), 128 * 257, np.uint16)), "PNG", (128, 128, 128)),
        (Image.fromarray(np.full((2, 2), 128 * 257, np.uint16)), "TIFF", (128, 128, 128)),
        (Image.new("CMYK", (2, 2), (0, 255, 255, 0)), "TIFF", (255, 0, 0)),
        (Image.new("RGBA", (2, 2), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.new("RGB", (2, 2), (0, 0, 255)).convert("P"), "GIF", (0, 0, 255)),
    ],
)
def test_a_picture_looks_the_same_whatever_its_file_holds(image, kind, colour):
    assert pixel_digest(decode(saved(image, kind))) == pixel_digest(Image.new("RGB", (2, 2), colour))


def test_a_photograph_is_turned_upright_shrunk_and_stripped():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "a secret cat"})
    content, suffix = stimulus(saved(Image.new("RGB", (2048, 512)), "JPEG", exif=exif, comment="secret"))
    assert (Image.open(io.BytesIO(content)).size, suffix, b"secret" in content) == ((256, 1024), ".jpg", False)


def test_a_file_that_was_cut_short_is_refused():
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8))
    with pytest.raises(OSError, match="truncated"):
        decode(saved(noise, "PNG")[:2000])


def test_twelve_bits_in_a_16_bit_file_are_not_shown_as_black():
    with pytest.raises(OSError, match="12 of its 16 bits"):
        decode(saved(Image.fromarray(np.array([[0, 4095]], np.uint16)), "PNG"))


def test_the_digest_of_a_large_picture_depends_on_every_pixel():
    pictures = [Image.new("RGB", (700, 500)) for _ in range(4)]
    for picture, place in zip(pictures, [(0, 0), (350, 250), (699, 499)], strict=False):
        picture.putpixel(place, (0, 0, 1))
    assert len(set(map(pixel_digest, pictures))) == 4
    assert pixel_digest(pictures[-1]) == pixel_digest(Image.new("L", (700, 500)))


def test_a_photograph_that_will_be_shrunk_is_decoded_smaller_but_never_too_small():
    exif = Image.Exif()
    exif[0x0112] = 6
    content = saved(Image.new("RGB", (2048, 1024)), "JPEG", exif=exif)
    assert [decode(content, side).size for side in (None, 200, 600)] == [(1024, 2048), (256, 512), (1024, 2048)]
