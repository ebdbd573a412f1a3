"""The [data] table of a study or an experiment: where the items are, and what their files call things."""

import re
from difflib import get_close_matches
from typing import Any, Literal

from pydantic import Field, field_validator

from ml_core.options import Options

ITEM_COLUMNS = ("id", "label", "image", "text", "split")
PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


class Data(Options):
    items: str = Field(min_length=1, description="A table of items, a folder of images, or an .npz file.")
    columns: dict[str, list[str]] = Field(
        {}, description='What your tables call the columns, such as { id = "image_name", label = "category" }.'
    )
    image: str | None = Field(None, description='A path made from the columns, such as "images/{id}.jpg".')
    unit: str | None = Field(
        None, description="A column, such as a patient's id. Rows that share it stay in one split, and nobody sees two."
    )
    show: list[Literal["image", "text"]] = Field([], description="Where the items have both: image or text.")

    @field_validator("columns", mode="before")
    @classmethod
    def _accept_single_names(cls, columns: Any) -> Any:
        if not isinstance(columns, dict):
            return columns
        return {ours: theirs if isinstance(theirs, list) else [theirs] for ours, theirs in columns.items()}

    @field_validator("columns")
    @classmethod
    def _refuse_slips(cls, columns: dict[str, list[str]]) -> dict[str, list[str]]:
        """Any name may be a key, since a class's column may need one, so only a near miss can be caught."""
        for ours, theirs in columns.items():
            if not ours or not theirs or not all(theirs):
                raise ValueError('a name is blank. Write each as label = "category".')
            nearest = get_close_matches(ours.casefold(), ITEM_COLUMNS, n=1, cutoff=0.8)
            if nearest and ours not in ITEM_COLUMNS:
                raise ValueError(f'unknown name "{ours}". Did you mean "{nearest[0]}"?')
            if ours not in ITEM_COLUMNS and theirs[0] in ITEM_COLUMNS:
                raise ValueError(f'the name that Setwise uses comes first. Write {theirs[0]} = "{ours}".')
        return columns

    @field_validator("image")
    @classmethod
    def _name_a_column(cls, image: str | None) -> str | None:
        if image is not None and not PLACEHOLDER.search(image):
            raise ValueError(
                'names no column in braces. Write a path such as "images/{id}.jpg" or, for a column of whole paths, '
                'columns = { image = "YOUR COLUMN" }.'
            )
        return image

    @field_validator("show")
    @classmethod
    def _show_one(cls, show: list[str]) -> list[str]:
        if len(show) > 1:
            raise ValueError('an item is shown as its image or as its text. Write ["image"] or ["text"].')
        return show
