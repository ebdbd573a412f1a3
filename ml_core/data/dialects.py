"""How a table's text is laid out: where its header is, and what separates its cells."""

import csv
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import islice

from ml_core.data.columns import plain

SEPARATORS = "\t;,"  # the comma comes last, since beside either of the others it is part of a name
MAX_TITLE_ROWS = 20

csv.field_size_limit(2**31 - 1)  # by default a text of 131,072 characters is an error


@dataclass(frozen=True)
class Header:
    titles: list[str]  # the lines above it
    separator: str
    names: list[str]  # the expected ones are spelt as expected
    expected: int  # how many of the names were


class Spelling:
    """Names that are expected, and are matched whatever their case."""

    def __init__(self, expect: Collection[str]) -> None:
        self._names = {plain(name): name for name in expect} | {name: name for name in expect}

    def known(self, heading: str) -> str | None:
        return self._names.get(heading) or self._names.get(plain(heading))

    def header(self, cells: Iterable[str], titles: Iterable[str] = (), separator: str = "") -> Header:
        headings = [cell.strip() for cell in cells]
        known = [self.known(heading) for heading in headings]
        names = [name or heading for name, heading in zip(known, headings, strict=True)]
        return Header(list(titles), separator, names, len(known) - known.count(None))


def find_header(text: Iterable[str], spelling: Spelling) -> Header:
    """The first line with an expected name, or else the very first, split the way that shows the most of them."""
    lines = [line.rstrip("\n") for line in islice(text, MAX_TITLE_ROWS)] or [""]

    def split(at: int, separator: str) -> Header:
        cells = next(csv.reader([lines[at]], delimiter=separator, skipinitialspace=True))
        return spelling.header(cells, lines[:at], separator)

    def best(at: int) -> Header:
        present = [separator for separator in SEPARATORS if separator in lines[at]] or [","]
        return max((split(at, separator) for separator in present), key=lambda header: header.expected)

    headers = map(best, range(len(lines)))
    return next((header for header in headers if header.expected), None) or best(0)
