"""The files of a snapshot, and the list of them that it keeps."""

from typing import Any

from pydantic import BaseModel

MANIFEST, ITEMS, IMAGES = "manifest.json", "items.json", "images.bin"
IMAGES_OF_0_1 = "images.zip"


class Manifest(BaseModel):
    """Release 0.1.0 stored only `items` and `files`."""

    items: str | None = None
    files: dict[str, str] = {}  # each file's copy, by the name that the study file has for it
    layout: dict[str, Any] = {}  # the other keys of [data] that the items were read with
    headings: list[str] | None = None
    ids_refusal: str = ""
    notes: list[str] = []  # on what was left unused as the items were read
