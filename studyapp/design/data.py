"""The [data] table of a study file."""

from pydantic import Field

from ml_core.options import Options


class Data(Options):
    items: str = Field(min_length=1, description="A table of items, a folder of class folders, or an .npz file.")
