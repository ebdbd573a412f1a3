"""What a browser sends to the admin."""

import io
import re
import zipfile

import pandas as pd
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile

from studyapp.admin.fieldsets import Input

ADMIN = "/admin/studyapp"


def zipped(name, members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return SimpleUploadedFile(name, buffer.getvalue())


def class_folders(data):
    """As a Mac zips them."""
    items = pd.read_csv(data / "items.csv")
    members = {f"pets/{item.label}/{item.id}.png": (data / item.image).read_bytes() for item in items.itertuples()}
    return zipped(
        "Archive.zip", members | {"__MACOSX/pets/ant/._item0.png": b"", "pets/.DS_Store": b"", "pets/readme.txt": b""}
    )


def own_file(path):
    return SimpleUploadedFile(path.name, path.read_bytes())


def submitted(page, **changes):
    """What a browser would send back from the design page."""
    inputs = (part for part in page.context["form"].parts() if isinstance(part, Input))
    on_page = set(re.findall(r' name="([^"]+)"', page.text))
    values = {entry.name: entry.value for entry in inputs if entry.name in on_page}
    return values | {"source": page.context["source"]} | changes


def stored_files():
    return [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]
