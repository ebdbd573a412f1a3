"""Reading an export, or another platform's file: trials.csv, and the participants.csv beside it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ml_core.data.tables import Table, map_cells, read_table
from ml_core.errors import InputError, refuse_problems
from ml_core.stats.measures import Values
from ml_core.stats.reading import checks
from ml_core.stats.reading.names import BLANKS, CLASS_COLUMNS, CONDITION_COLUMNS, Names
from ml_core.stats.reading.splits import split_cells
from ml_core.writing import unguard_cell

MAX_CONDITIONS = 50
RATINGS = ("trust", "confidence", "utility")

_YES_NO = ("correct", "practice", "deferred", "advice_requested", "simulated", "excluded")
_NUMBERS = (*RATINGS, "ms", "initial_ms", "seconds", "checks_failed")
_TEXT = ("participant", "item", "version", "status")
_FOR_CHECKS = ("trial", "entropy")
_OPTIONAL_TEXT = ("difficulty", "flags")
_KNOWN = (*CLASS_COLUMNS, *CONDITION_COLUMNS, *_TEXT, *_OPTIONAL_TEXT, *_YES_NO, *_NUMBERS, *_FOR_CHECKS)
_TRUTH = dict.fromkeys(["1", "1.0", "1,0", "true", "yes"], 1.0) | dict.fromkeys(["0", "0.0", "0,0", "false", "no"], 0.0)


@dataclass(frozen=True)
class Records:
    """Known columns only. Text is categorical, and everything else is a float that is NaN where it was blank."""

    trials: pd.DataFrame  # without practice; `person` is a row of `people`, and `cell` names its part of a split
    people: pd.DataFrame  # everyone who was randomised
    conditions: list[str]  # in order of appearance
    has_roster: bool  # whether there was a participants.csv
    simulated: bool | None  # None where the files do not say
    version: str | None
    unscored: int  # trials left out because `correct` is blank


def read_records(
    path: Path, *, split_by: Sequence[str] = (), classes: Collection[str] = (), conditions: Collection[str] = ()
) -> Records:
    """Only participant, condition and correct are needed. `split_by` names columns of either file.

    Where the study's `classes` and `conditions` are given, the files may hold no others.
    """
    table = _read(path, split_by, "correct")
    beside = path.with_name("participants.csv")
    roster = _read(beside, split_by) if beside.is_file() and not beside.samefile(path) else None
    tables = [table, roster] if roster else [table]
    version, simulated = _only_version(tables), _only_kind(tables)

    names = Names(CLASS_COLUMNS, classes), Names(CONDITION_COLUMNS, conditions)
    checks.check_not_repeated(table)
    trials = _typed(table, names)
    for kind in names:
        kind.check_merged(table.place, trials)
    checks.check_correct(table.place, trials)
    people = _roster(roster, names) if roster else trials.drop_duplicates("participant")[["participant", "condition"]]
    seen = people.condition.unique().tolist()
    if len(seen) > MAX_CONDITIONS:
        raise InputError(f"{table.place}: has {len(seen):,} conditions; the limit is {MAX_CONDITIONS}. Use fewer.")
    people = people.astype({"participant": str, "condition": str}).sort_values("participant")
    trials["person"] = pd.Index(people.participant).get_indexer(trials.participant.cat.categories)[
        trials.participant.cat.codes
    ]
    _check_people(table.place, trials, people, has_roster=bool(roster))
    if split_by:
        about_people = roster.rows.loc[people.index] if roster else pd.DataFrame()
        trials["cell"] = split_cells(table, about_people, trials.person.to_numpy(), split_by)

    counted = trials.practice != 1 if "practice" in trials else np.ones(len(trials), dtype=bool)
    scored = trials.correct.notna()
    unscored = int((counted & ~scored).sum())
    return Records(
        trials[counted & scored], people.reset_index(drop=True), seen, bool(roster), simulated, version, unscored
    )


def _read(path: Path, split_by: Sequence[str], *required: str) -> Table:
    table = read_table(path, expect=[*split_by, *_KNOWN], compact=True, allow_empty=True)
    table.require("participant", "condition", *required)
    refuse_problems(table.place, table.blanks("participant") + table.blanks("condition"))
    for column in sorted({"participant", "item"} & {*table.rows}):
        checks.check_ids(table, column)
    return table


def _typed(table: Table, names: Sequence[Names]) -> pd.DataFrame:
    rows = table.rows
    columns = {name: cells for kind in names for name, cells in kind.restore(table).items()}
    columns |= {name: map_cells(rows[name], unguard_cell) for name in _TEXT if name in rows}
    columns |= {name: map_cells(rows[name], _blanked) for name in _OPTIONAL_TEXT if name in rows}
    columns |= {name: _yes_no(table, name) for name in _YES_NO if name in rows}
    columns |= {name: _numbers(table, name) for name in _NUMBERS if name in rows}
    typed = pd.DataFrame(columns, index=rows.index)
    checks.check_times(table, typed)
    for rating in (name for name in RATINGS if name in typed):
        checks.check_rating(table, typed[rating])
    return typed


def _blanked(cell: str) -> str:
    return "" if cell in BLANKS else cell


def _numbers(table: Table, column: str) -> Values:
    cells = map_cells(table.rows[column], _blanked).to_frame()
    return table.with_rows(cells).numbers([column], allow_blank=True)[:, 0]


def _yes_no(table: Table, column: str) -> Values:
    cells = map_cells(table.rows[column], lambda cell: _blanked(cell).casefold())
    strangers = table.rows[column][~cells.isin([*_TRUTH, "", "na"])].drop_duplicates()
    refuse_problems(table.place, [f'row {row}: {column} is "{cell}". Write 1 or 0.' for row, cell in strangers.items()])
    return np.array([_TRUTH.get(name, np.nan) for name in cells.cat.categories])[cells.cat.codes]


def _roster(table: Table, names: Sequence[Names]) -> pd.DataFrame:
    refuse_problems(table.place, table.repeats("participant"))
    return _typed(table, names)


def _only_version(tables: list[Table]) -> str | None:
    found = {cell for table in tables if "version" in table.rows for cell in table.rows.version.unique()} - {""}
    if len(found) > 1:
        raise InputError(
            f"{' and '.join(table.place for table in tables)}: the rows mix versions {', '.join(sorted(found)[:8])} of "
            "the study, which are never pooled. Report on each version's own export."
        )
    return next(iter(found), None)


def _only_kind(tables: list[Table]) -> bool | None:
    columns = [_yes_no(table, "simulated") for table in tables if "simulated" in table.rows]
    found = {bool(kind == 1) for column in columns for kind in pd.unique(column)}
    if len(found) > 1:
        raise InputError(
            f"{' and '.join(table.place for table in tables)}: the rows mix people with simulated participants, who "
            "are never pooled. Report on each kind's own export."
        )
    return next(iter(found), None)


def _check_people(place: str, trials: pd.DataFrame, people: pd.DataFrame, *, has_roster: bool) -> None:
    seen = trials[["participant", "condition", "person"]].drop_duplicates()
    elsewhere = "in participants.csv" if has_roster else "in an earlier row"
    problems, given = [], people.condition.tolist()
    for row, name, condition, person in seen.itertuples():
        if person < 0:
            problems.append(f'row {row}: "{name}" is not in participants.csv. Add them, or move that file away.')
        elif condition != given[person]:
            problems.append(
                f'row {row}: "{name}" is in the condition "{condition}" here and "{given[person]}" {elsewhere}. The '
                "tests compare separate groups: give each person one condition and an id of their own."
            )
    refuse_problems(place, problems)
