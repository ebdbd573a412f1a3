"""The names of classes and conditions, as people type them and as spreadsheets, R and pandas save them.

Those programs rewrite a cell that holds one name (007 becomes 7, and 3 becomes 3.0) and leave "007|3" alone. An answer
would then silently stop matching the set that holds it, as it would if it were typed Ant for ant.
"""

import re
import unicodedata
from collections.abc import Collection, Mapping
from decimal import Decimal, InvalidOperation
from functools import cache

import pandas as pd

from ml_core.data.tables import Table, map_cells
from ml_core.errors import InputError
from ml_core.writing import unguard_cell

# Each starts with the column that is never blank.
CLASS_COLUMNS = ("label", "answer", "model_label", "initial_answer", "advice")
CONDITION_COLUMNS = ("condition", "deferred_by", "answer_in")
JOINED = ("advice", "deferred_by", "answer_in")

# How R, pandas, Excel, JSON and SQL write a blank.
BLANKS = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "NULL", "null"}
SHORT_NAME = 2  # "a" and "A" may well be two classes
_UNTOUCHED = "Report on a file that no such program has saved."


class Names:
    """One kind of name. They are `declared` in study.json, or else learnt from the files, joined cells first."""

    def __init__(self, columns: tuple[str, ...], declared: Collection[str] = ()) -> None:
        self.columns, self.closed, self.names = columns, bool(declared), set(declared)
        self.spellings: dict[object, str] = {}
        self.numbers_rewritten = False

    def restore(self, table: Table) -> dict[str, pd.Series]:
        """Those of its columns that `table` has, with each name as it was first written."""
        found = {name: map_cells(table.rows[name], unguard_cell) for name in self.columns if name in table.rows}
        if not self.closed:
            found = found if is_export(table) else self._spelt_alike(found)
            lists = [cell for name in found if name in JOINED for cell in found[name].unique().tolist() if "|" in cell]
            self.names |= {name.strip() for name in _members(lists)}
        restored = {name: self._restore(table.place, cells) for name, cells in found.items()}
        self._check_blanks(table, restored)
        if not self.closed:
            _check_sets(table.place, restored)
        return restored

    def respell(self, cells: pd.Series) -> pd.Series:
        """A column that may hold other text too, with those cells restored that can only be one of these names."""
        originals = _by_value(self.names)

        def original(cell: str) -> str:
            candidates = originals.get(_value(cell), [])
            return candidates[0] if len(candidates) == 1 else cell

        return map_cells(map_cells(cells, unguard_cell), original)

    def _spelt_alike(self, columns: dict[str, pd.Series]) -> dict[str, pd.Series]:
        """Each word in its commonest spelling, where others differ from that only in case or spacing."""

        @cache
        def spelt(name: str) -> str:
            word = _value(name)
            is_word = isinstance(word, str) and len(word) > SHORT_NAME and name not in BLANKS
            return self.spellings.setdefault(word, name.strip()) if is_word else name

        def respelt(cells: pd.Series) -> pd.Series:
            changed = {cell: "|".join(map(spelt, cell.split("|"))) for cell in cells.value_counts().index.tolist()}
            return map_cells(cells, changed.__getitem__)

        return {name: respelt(cells) for name, cells in columns.items()}

    def check_merged(self, place: str, trials: pd.DataFrame) -> None:
        """Two names for one number, such as 1.1 and 1.10, cannot be told apart again once they are rewritten."""
        for twins in _by_value(self.names).values():
            if len(twins) > 1 and (self.numbers_rewritten or (self.closed and _contradicts_itself(trials, twins))):
                raise InputError(
                    f"{place}: a spreadsheet or another program seems to have merged the names {' and '.join(twins)}, "
                    f"taking them for one number. {_UNTOUCHED}"
                )

    def _restore(self, place: str, cells: pd.Series) -> pd.Series:
        distinct, joined = set(cells.unique().tolist()), cells.name in JOINED
        strangers = (_members(distinct) if joined else distinct) - self.names - {""}
        # A program rewrites a whole column, so a name that still stands alone in it was not rewritten.
        originals = _by_value(self.names if self.closed else self.names - distinct)
        spelling = {name: self._original(place, cells, name, originals) for name in sorted(strangers)}
        self.names |= set(spelling.values()) - {""}
        if all(name == original for name, original in spelling.items()):
            return cells
        if not joined:
            return map_cells(cells, lambda cell: spelling.get(cell, cell))
        return map_cells(cells, lambda cell: "|".join(filter(None, (spelling.get(x, x) for x in cell.split("|")))))

    def _original(self, place: str, cells: pd.Series, name: str, originals: Mapping[object, list[str]]) -> str:
        if name.strip() in self.names:
            return name.strip()
        if name in BLANKS and cells.name != self.columns[0]:
            return ""
        candidates = originals.get(_value(name), [])
        if len(candidates) == 1:
            self.numbers_rewritten |= isinstance(_value(name), Decimal)
            return candidates[0]
        if not candidates and not self.closed:
            return name.strip()
        doubt = f"could be {' or '.join(candidates)}" if candidates else "is not in study.json"
        raise InputError(
            f'{place}: row {_row_with(cells, name)}: {cells.name} "{name}" {doubt}. A spreadsheet may have taken it '
            "for a number or a date, or the files may be of different studies. Export again."
        )

    def _check_blanks(self, table: Table, columns: Mapping[str, pd.Series]) -> None:
        """A name such as NA cannot be told from a blank once a program has written the one for the other."""
        first, at_risk = self.columns[0], sorted(self.names & BLANKS)
        if at_risk and first in columns and (columns[first] == "").any():
            raise InputError(
                f"{table.place}: row {_row_with(columns[first], '')}: {first} is blank, perhaps because pandas or R "
                f'took the name "{at_risk[0]}" for a missing value. {_UNTOUCHED}'
            )
        if "NA" in self.names:
            numbers = [name for name in ("utility", "initial_ms", "advice_requested") if name in table.rows]
            if any((table.rows[name] == "NA").any() for name in numbers):
                raise InputError(f"{table.place}: NA is both a {first} and, as R writes it, a blank. {_UNTOUCHED}")


def is_export(table: Table) -> bool:
    """Whether Setwise wrote it, although another program may have saved it since."""
    return {"deferred_by", "answer_in"} <= {*table.rows} or {"exclusion_reason", "checks_failed"} <= {*table.rows}


def _check_sets(place: str, columns: Mapping[str, pd.Series]) -> None:
    """Advice that is written in another way would read as sets of one label that nobody ever adopts."""
    single = [columns[name] for name in ("label", "answer") if name in columns]
    if "advice" not in columns or not single:
        return
    for cells in single:
        if name := next((name for name in cells.unique().tolist() if "|" in name), None):
            raise InputError(
                f'{place}: row {_row_with(cells, name)}: {cells.name} "{name}" holds a |, which joins the labels of '
                "the advice. Rename it."
            )
    labels = {name for cells in single for name in cells.unique().tolist()} - {""}
    advised = _members(columns["advice"].unique().tolist())
    for name in sorted(advised - labels):
        parts = {part.strip("[](){}'\" ") for part in re.split("[,;]", name)}
        words = set(re.split(r"[\s/+&]+", name)) - {"or", "and"}
        if parts <= labels or (len(words) > 1 and words <= labels) or (labels and labels.isdisjoint(advised)):
            raise InputError(
                f'{place}: row {_row_with(columns["advice"], name)}: advice "{name}" is not written like the labels '
                "and answers. Spell its labels as they do and join them with |, or rename the column."
            )


def _contradicts_itself(trials: pd.DataFrame, answers: list[str]) -> bool:
    """An export also says in `answer_in` whether each answer is in its set."""
    if not {"answer", "advice", "answer_in"} <= {*trials}:
        return False
    return any(
        (row.answer in row.advice.split("|")) != (row.condition in row.answer_in.split("|"))
        for row in trials[trials.answer.isin(answers) & (trials.advice != "")].itertuples()
    )


def _by_value(names: Collection[str]) -> dict[object, list[str]]:
    groups: dict[object, list[str]] = {}
    for name in sorted(names):
        groups.setdefault(_value(name), []).append(name)
    return groups


def _members(lists: Collection[str]) -> set[str]:
    return set("|".join(lists).split("|")) - {""}


def _row_with(cells: pd.Series, name: str) -> int:
    return int(cells.isin([cell for cell in cells.cat.categories if f"|{name}|" in f"|{cell}|"]).idxmax())


def _value(name: str) -> object:
    """What a name has in common with the ways in which it may be rewritten."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    try:
        number = Decimal(name.replace(",", "."))
    except InvalidOperation:
        return name.casefold().replace("_", " ")
    return number if number.is_finite() else name
