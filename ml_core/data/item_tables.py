"""Items as the rows of a table, which hold texts, images' paths or the images themselves."""

import re
from itertools import islice
from pathlib import Path

import pandas as pd

from ml_core.data import images
from ml_core.data.columns import columns_line, found, headings_for, likely_heading
from ml_core.data.found_items import FoundItems, image_loader, row_numbers
from ml_core.data.input_files import Account, InputFile
from ml_core.data.layout import ITEM_COLUMNS, PLACEHOLDER, Data
from ml_core.data.paths import Folder
from ml_core.data.tables import Table, read_table
from ml_core.errors import InputError, suggestion

MAX_SEARCHED = 20_000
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
    return table.with_rows(table.rows.rename(columns={name: f"original{name}" for name in ("_digest", "_place")}))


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
    """One message has all the lines to add, so that the next build gets further."""
    missing = [] if "label" in table.rows else ["label"]
    image_line = ""
    if shown not in table.rows and not (shown == "image" and data.image):
        pattern = None if shown == "text" else _likely_pattern(table, origin)
        if pattern:
            image_line = f'image = "{pattern}"'
        elif not data.show and not likely_heading("image", table.headings):
            missing.append("text")
        else:
            missing.append(shown)
    if not missing and not image_line:
        return
    problem = f"{table.place}: has no {_either(missing, image_line)} column ({found(table.headings)})."
    if len(table.headings) == 1:
        raise InputError(f"{problem} Add it, and separate cells by commas, semicolons or tabs.")
    if _looks_like_outputs(table):
        raise InputError(
            f"{table.place}: looks like a model's outputs, not like items, since it has no label column and holds "
            "numbers. Give it as the probabilities or logits, and the labelled items as the items. In a zip "
            "without a study file, call it probabilities or logits."
        )
    if "id" not in table.rows and likely_heading("id", table.headings):
        missing.insert(0, "id")
    lines = [columns_line(missing, table.headings, data.columns) if missing else "", image_line]
    raise InputError("\n  ".join([f"{problem} Say what to use instead, under [data], as in:", *filter(None, lines)]))


def _either(missing: list[str], image_line: str) -> str:
    lacks_content = image_line or {"image", "text"} & set(missing)
    names = ['"label"'] if "label" in missing else []
    if lacks_content:
        names.append('"image" or "text"')
    return " column and no ".join(names)


def _looks_like_outputs(table: Table) -> bool:
    """Nearly all of the first row is fractions."""
    first = table.rows.iloc[0]
    fractions = [cell for cell in first if isinstance(cell, str) and FRACTION.fullmatch(cell)]
    return "label" not in table.rows and len(fractions) >= max(2, len(first) - 3)


def _likely_pattern(table: Table, origin: Folder) -> str | None:
    """The path of an image nearby that is named by a cell of the first row, with the column in place of the cell."""
    cells = {cell: name for name, cell in table.rows.iloc[0].items() if cell and name != "label"}
    nearby = (path for depth in ("*", "*/*", "*/*/*") for path in origin.base.glob(depth))
    for path in islice(nearby, MAX_SEARCHED):
        if path.suffix.lower() in images.suffixes() and (path.name in cells or path.stem in cells):
            name = f"{{{cells[path.name]}}}" if path.name in cells else f"{{{cells[path.stem]}}}{path.suffix}"
            return (path.parent.relative_to(origin.base) / name).as_posix()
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
