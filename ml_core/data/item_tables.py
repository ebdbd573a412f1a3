"""Items as the rows of a table, which hold texts, images' paths or the images themselves."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

from ml_core.data import images
from ml_core.data.columns import columns_line, found, headings_for, likely_heading, spare_name
from ml_core.data.found_items import FoundItems, image_loader, row_numbers
from ml_core.data.input_files import Account, InputFile
from ml_core.data.layout import ITEM_COLUMNS, PLACEHOLDER, Data
from ml_core.data.paths import Folder, suffix_of
from ml_core.data.tables import Table, read_table
from ml_core.errors import InputError, suggestion

MAX_SEARCHED = 200  # folders
FRACTION = re.compile(r"-?\d*[.,]\d+([eE][-+]?\d+)?")


def from_table(path: Path, data: Data, origin: Folder, account: Account) -> FoundItems:
    table = read_item_table(path, data, account)
    return table_items(table, data, origin if data.image else origin.beside(path), origin, [str(path)])


def read_item_table(path: Path, data: Data, account: Account) -> Table:
    """Every column is kept under its own name, and those that `columns` renames under ours as well."""
    expect = [*ITEM_COLUMNS, *data.columns]
    table = read_table(InputFile(path, data.columns, account), expect=expect, reads_others=True)
    for ours, theirs in table.renamed.items():
        if theirs not in table.rows:
            table.rows[theirs] = table.rows[ours]
    reserved = {name: spare_name(name, table.rows.columns) for name in ("_digest", "_place")}
    return table.with_rows(table.rows.rename(columns=reserved))


def table_items(table: Table, data: Data, folder: Folder, origin: Folder, files: list[str]) -> FoundItems:
    """Images' paths start from `folder`."""
    items = FoundItems(table, headings=table.headings, files=files)
    shown = _shown(table, data)
    _require_columns(table, shown, data, origin)
    rows = table.rows
    if "id" not in rows:
        _number(items)
    if shown == "image":
        if data.image:
            rows["image"] = _paths(data.image, table)
        items.load = image_loader(folder, rows.image.tolist(), files)
    hidden = "text" if shown == "image" else "image"
    if hidden in rows:
        remedy = f'To show it instead, write under [data]: show = ["{hidden}"]'
        table.account.note(table.place, f"participants see each item's {shown}, and not its {hidden}. {remedy}")
    _drop_what_is_not_text(table)
    return items


def _shown(table: Table, data: Data) -> str:
    if data.show:
        return data.show[0]
    return "image" if data.image or "image" in table.rows or "text" not in table.rows else "text"


def _require_columns(table: Table, shown: str, data: Data, origin: Folder) -> None:
    has_content = shown in table.rows or (shown == "image" and data.image)
    lacking = [] if "label" in table.rows else ['"label"']
    if not has_content:
        lacking.append(f'"{shown}"' if data.show else '"image" or "text"')
    if not lacking:
        return
    problem = f"{table.place}: has no {' column and no '.join(lacking)} column ({found(table.headings)})."
    if len(table.headings) == 1:
        raise InputError(f"{problem} Add it, and separate cells by commas, semicolons or tabs.")
    if _looks_like_outputs(table):
        raise InputError(
            f"{table.place}: looks like a model's outputs, not like items, since it has no label column and holds "
            "numbers. Give it as the probabilities or logits, and the labelled items as the items. In a zip "
            "without a study file, call it probabilities or logits."
        )
    lines = _lines_to_add(table, None if has_content else shown, data, origin)
    raise InputError("\n  ".join([f"{problem} Say what to use instead, under [data], as in:", *lines]))


def _lines_to_add(table: Table, content: str | None, data: Data, origin: Folder) -> Iterator[str]:
    """All of them at once, so that the next build gets further. `content` is image or text, if that is lacking."""
    missing = [] if "label" in table.rows else ["label"]
    if "id" not in table.rows and likely_heading("id", table.headings):
        missing.insert(0, "id")
    pattern = _likely_pattern(table, origin) if content == "image" else None
    if content and not pattern:
        missing.append(content if data.show or likely_heading("image", table.headings) else "text")
    if missing:
        yield columns_line(missing, table.headings, data.columns)
    if pattern:
        yield f"image = {json.dumps(pattern, ensure_ascii=False)}"


def _looks_like_outputs(table: Table) -> bool:
    """Nearly all of the first row is fractions."""
    first = table.rows.iloc[0]
    fractions = [cell for cell in first if isinstance(cell, str) and FRACTION.fullmatch(cell)]
    return "label" not in table.rows and len(fractions) >= max(2, len(first) - 3)


def _likely_pattern(table: Table, origin: Folder) -> str | None:
    """The path of an image nearby that is named by a cell of the first row, with the column in place of the cell."""
    cells = {cell: name for name, cell in table.rows.iloc[0].items() if cell and name != "label"}
    for folder, names in islice(origin.levels(), MAX_SEARCHED):
        for name in names:
            stem, dot, suffix = name.rpartition(".")
            if (name in cells or stem in cells) and suffix_of(name) in images.suffixes():
                pattern = f"{{{cells[name]}}}" if name in cells else f"{{{cells[stem]}}}{dot}{suffix}"
                return folder + pattern
    return None


def _number(items: FoundItems) -> None:
    """pandas and R save row names as a first column with no heading. Unless they are numbers, they are ids."""
    table = items.table
    if "" in table.rows and not table.rows[""].str.isdecimal().all():
        table.rows["id"] = table.rows.pop("")
        return
    items.ids_refusal = f"{table.place} {table.lacks(['id'])}"
    table.rows["id"] = row_numbers(len(table.rows))
    table.account.note(table.place, "has no id column, so its items are numbered from 0.")


def _paths(pattern: str, table: Table) -> pd.Series:
    paths = pd.Series("", table.rows.index)
    for position, piece in enumerate(PLACEHOLDER.split(pattern)):
        is_column = position % 2
        paths += _column(piece, table) if is_column else piece
    return paths


def _column(name: str, table: Table) -> pd.Series:
    heading = headings_for({name: [name]}, table.rows.columns).get(name)
    if heading is None or table.rows[heading].dtype != "str":
        raise InputError(f'data.image: {table.place} has no column "{name}". {suggestion(name, table.headings)}')
    return table.rows[heading]


def _drop_what_is_not_text(table: Table) -> None:
    """That is row numbers without a heading, and the bytes of images or other files."""
    dropped = [name for name, kind in table.rows.dtypes.items() if not name or kind != "str"]
    if needed := [name for name in dropped if name in ("id", "label", "text", "split")]:
        raise InputError(f'{table.place}: the column "{needed[0]}" holds bytes. Save it as text.')
    table.note_ignored(name for name in dropped if name not in ("image", table.renamed.get("image")))
    for name in dropped:
        del table.rows[name]
