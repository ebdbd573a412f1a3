"""Items as any of their forms gives them, before they are checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ml_core.data.images import Picture, read_picture
from ml_core.data.paths import Folder, read_file
from ml_core.data.tables import Table
from ml_core.errors import InputError

# Gives one row's image: the file's bytes, and the picture in them.
ImageLoader = Callable[[int], tuple[bytes, Picture]]


@dataclass
class FoundItems:
    table: Table
    load: ImageLoader | None = None  # None for texts
    headings: list[str] = field(default_factory=list)  # of their table, where they came in one
    ids_refusal: str = ""  # where their ids are only row numbers, what to tell someone who matches a file to them
    files: list[str] = field(default_factory=list)  # every file that they come from


def image_loader(folder: Folder, images: Sequence[str | bytes], files: list[str]) -> ImageLoader:
    """For images that are given by their paths or as their files' bytes. Each path that is read is added to `files`."""

    def read(name: str) -> bytes:
        if not name:
            raise InputError("image is blank. Fill it in.")
        path = folder.locate(name)
        if (content := read_file(path)) is None:
            raise InputError(f'the image "{name}" is missing. Correct the path, or remove the row.')
        files.append(path)
        return content

    def load(row: int) -> tuple[bytes, Picture]:
        image = images[row]
        try:
            content = image if isinstance(image, bytes) else read(image)
            return content, read_picture(content)
        except OSError as error:
            name = "it" if isinstance(image, bytes) else f'"{image}"'
            raise InputError(f"{name} is not a usable image: {error}. Save it as PNG or JPEG.") from None

    return load


def row_numbers(count: int) -> list[str]:
    return [str(row) for row in range(count)]
