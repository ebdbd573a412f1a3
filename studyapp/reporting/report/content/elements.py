"""What a report is made of. All text is plain; each output format escapes it in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class ReportTable:
    name: str  # of its file
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: int = 1  # the leading columns that hold words; the rest hold figures
    kind: ClassVar[str] = "table"

    def __bool__(self) -> bool:
        return bool(self.rows)

    def grouped_rows(self) -> list[list[str]]:
        """The rows, without a first cell that only repeats the one above."""
        above = ["", *(row[0] for row in self.rows)]
        return [
            ["" if row[0] == previous else row[0], *row[1:]] for row, previous in zip(self.rows, above, strict=False)
        ]


@dataclass(frozen=True)
class Panel:
    name: str  # of its file
    description: str
    svg: str
    pdf: bytes


@dataclass(frozen=True)
class Figure:
    title: str
    panels: Sequence[Panel]
    note: str = ""
    kind: ClassVar[str] = "figure"

    def __bool__(self) -> bool:
        return bool(self.panels)


@dataclass(frozen=True)
class Points:
    items: Sequence[str]
    kind: ClassVar[str] = "points"

    def __bool__(self) -> bool:
        return bool(self.items)


Element = str | Points | ReportTable | Figure


@dataclass(frozen=True)
class ReportSection:
    title: str
    elements: Sequence[Element]


def section(title: str, *elements: Element, lead: str = "") -> ReportSection:
    """Empty elements are left out, and the opening words with them if nothing remains."""
    kept = [element for element in elements if element]
    return ReportSection(title, [lead, *kept] if lead and kept else kept)
