"""Stray quotes. One that opens a cell swallows every row up to the next one, and pandas says nothing."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ml_core.data.dialects import Header
from ml_core.data.texts import CleanText
from ml_core.errors import InputError

NUMBER = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?")
Cell = tuple[int, str]  # a column's position and a value in it


def find_quoting(text: CleanText, header: Header, place: str) -> int:
    """The csv module's constant for how cells are quoted. Files with tabs are often written with no quoting at all."""
    if not any('"' in block for block in text.rewound().blocks()):
        return csv.QUOTE_MINIMAL
    suspects: dict[Cell, int] = {}
    reader, row, line = _reader(text, header), len(header.titles), 0
    try:
        for cells in reader:
            row += 1
            if reader.line_num > line + 1:
                for cell in _swallowed_cells(cells, header):
                    suspects.setdefault(cell, row)
            line = reader.line_num
    except csv.Error as error:
        if header.separator == "\t":
            return csv.QUOTE_NONE
        raise InputError(
            f'{place}: row {row + 1}: a quote is out of place ({error}). Put the cell in quotes, and write "" for each '
            "quote inside it."
        ) from None
    if suspects:
        _refuse_swallowed_rows(suspects, text, header, place)
    return csv.QUOTE_MINIMAL


def _reader(text: CleanText, header: Header) -> Any:
    lines = islice(text.rewound().lines(), len(header.titles), None)
    return csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)


def _swallowed_cells(cells: list[str], header: Header) -> Iterator[Cell]:
    """The cells that a row's further lines would have as rows of their own, if most of them have a row's shape."""
    lines = [line for line in header.separator.join(cells).split("\n")[1:] if line.strip()]
    rows = [row for line in lines if (row := _as_row(line, header))]
    if 2 * len(rows) > len(lines):
        for row in rows:
            yield from _comparable(row)


def _as_row(line: str, header: Header) -> list[str] | None:
    """A comma before a space may be a sentence's. Tabs never are, but editors strip them from the end of a row."""
    fewest = 2 if header.separator == "\t" else max(2, len(header.names))
    ways = [line.split(header.separator), re.split(f"{header.separator}(?! )", line)]
    return next((cells for cells in ways if fewest <= len(cells) <= len(header.names)), None)


def _comparable(cells: list[str]) -> Iterator[Cell]:
    for position, cell in enumerate(map(str.strip, cells)):
        if cell:
            yield position, "0" if NUMBER.fullmatch(cell) else cell


def _refuse_swallowed_rows(suspects: dict[Cell, int], text: CleanText, header: Header, place: str) -> None:
    """Lines of prose can have a row's shape by chance, but not also its column's labels or numbers."""
    rows = {suspects[cell] for cells in _reader(text, header) for cell in _comparable(cells) if cell in suspects}
    if rows:
        raise InputError(
            f"{place}: row {min(rows)}: a cell opens with a quote and swallows the lines after it, which look like "
            'rows. Put the cell in quotes, and write "" for each quote inside it. If it really holds those lines, '
            "save the table as .xlsx or JSON Lines."
        )
