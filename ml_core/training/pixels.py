"""Images decoded and resized once, into a file that is mapped into memory, so that there may be any number of them."""

import hashlib
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ml_core.data.image_archive import ImageArchive
from ml_core.data.threads import map_images
from ml_core.errors import InputError
from ml_core.progress import Progress
from ml_core.training.plan import Plan
from ml_core.training.workdir import flush_to_disk, replacing

CHUNK, SIZE_SAMPLE, MIN_SIDE = 256, 32, 8


def native_side(archive: ImageArchive, rows: NDArray[np.intp], most: int) -> int:
    sides = [max(archive.open(row, most).size) for row in rows[:SIZE_SAMPLE]]
    return int(np.clip(np.median(sides), MIN_SIDE, most))


def resized_chunks(archive: ImageArchive, rows: NDArray[np.intp], side: int) -> Iterator[NDArray[np.uint8]]:
    """Arrays (CHUNK, side, side, 3). Images are stretched, not cropped: the model sees all that a participant sees."""

    def resized(row: int) -> NDArray[np.uint8]:
        image = archive.open(row, 2 * side)  # from twice the size, it looks as if shrunk from the original
        return np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BICUBIC))

    images = map_images(resized, rows)
    while chunk := list(islice(images, CHUNK)):
        yield np.stack(chunk)


def stored_pixels(plan: Plan, side: int, workdir: Path, progress: Progress) -> NDArray[np.uint8]:
    """The plan's images, (n, side, side, 3). A resumed run, and each of several processes, finds the file there."""
    path = workdir / f"{hashlib.sha256(plan.digests.tobytes()).hexdigest()[:16]}-{side}.pixels"
    shape = (len(plan.rows), side, side, 3)
    if not path.exists():
        discard_pixels(workdir)
        if (size := np.prod(shape, dtype=float)) > shutil.disk_usage(workdir).free:
            raise InputError(f"The resized images need {size / 1e9:.1f} GB of disk. Free that, or lower image_size.")
        with replacing(path) as draft:
            with draft.open("wb") as file:
                for number, chunk in enumerate(resized_chunks(ImageArchive(Path(plan.archive)), plan.rows, side)):
                    progress("Resizing images", number * CHUNK / len(plan.rows))
                    file.write(chunk.tobytes())
            flush_to_disk(draft)
    return np.memmap(path, np.uint8, "r+", shape=shape)  # torch takes only writable arrays


def discard_pixels(workdir: Path) -> None:
    for path in workdir.glob("*.pixels"):
        path.unlink()
