"""From the columns of a file to the facts that measures are made of. A fact whose columns are missing is left out."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ml_core.stats.measures import Mask, Values
from ml_core.stats.reading.records import RATINGS, Records
from ml_core.stats.trials import Group, Trials, advice_facts

DIFFICULTY = {"easy": "easy", "difficult": "difficult", "hard": "difficult"}


class Facts:
    """Arrays over all of a file's trials. `unaided` comes from the design; None leaves it to be seen in the data."""

    def __init__(self, records: Records, conditions: Sequence[str], *, unaided: Collection[str] | None = None) -> None:
        self.rows, self.people, self.conditions = records.trials, records.people, conditions
        self.deferred = self._number("deferred") == 1
        self.unaided = tuple(self._unaided() if unaided is None else unaided)
        self.asked_once = frozenset(name for name in RATINGS if name == "trust" or self._on_roster(name))

    def trials(self, sample: Mask) -> Trials:
        """The trials of the people in `sample`, which has an entry for each row of the records' people."""
        groups = {name: self._group(sample & (self.people.condition == name).to_numpy()) for name in self.conditions}
        return Trials(groups, self.unaided, frozenset(self._keeps), self.asked_once)

    def _group(self, members: Mask) -> Group:
        person = self.rows.person.to_numpy()
        at = np.flatnonzero(members[person])
        facts, holds = ({name: values[at] for name, values in each.items()} for each in (self._facts, self._holds))
        strata, keeps, defers = (
            {name: mask[at] for name, mask in each.items()} for each in (self._strata, self._keeps, self._defers)
        )
        item = self.rows.item.cat.codes.to_numpy()[at].astype(np.int64) if self._has_items else None
        return Group(int(members.sum()), (members.cumsum() - 1)[person[at]], facts, strata, keeps, holds, item, defers)

    @cached_property
    def _facts(self) -> dict[str, Values]:
        facts = {name: self._rating(name) for name in RATINGS} | {
            "correct": self._number("correct"),
            "seconds": (self._number("ms") + np.nan_to_num(self._number("initial_ms"))) / 1000,
            "deferred": self._number("deferred"),
            "requested": np.where(self.deferred, np.nan, self._number("advice_requested")),
            "model_correct": self._among("model_label", "label", joined=False),
            "first_correct": self._among("initial_answer", "label", joined=False),
            "switched": np.where(self.deferred, np.nan, 1 - self._among("initial_answer", "answer", joined=False)),
        }
        if "advice" in self.rows and len(self.unaided) < len(self.conditions):
            sizes = np.array([cell.count("|") + 1 if cell else 0 for cell in self.rows.advice.cat.categories], float)
            facts |= advice_facts(
                offered=~self.deferred & ~self.rows.condition.isin(self.unaided).to_numpy(),
                size=sizes[self.rows.advice.cat.codes],
                answer_in=self._among("answer", "advice"),
                label_in=self._among("label", "advice"),
                first_in=self._among("initial_answer", "advice"),
            )
        return {name: values for name, values in facts.items() if not np.isnan(values).all()}

    @cached_property
    def _strata(self) -> dict[str, Mask]:
        strata = {}
        if "difficulty" in self.rows:
            levels = {cell: DIFFICULTY.get(cell.casefold(), "") for cell in self.rows.difficulty.unique() if cell}
            if all(levels.values()):  # another platform's finer scale is left to a split
                for level in sorted(set(levels.values()), reverse=True):
                    cells = [cell for cell in levels if levels[cell] == level]
                    strata[level] = self.rows.difficulty.isin(cells).to_numpy()
        if "cell" in self.rows:
            strata |= {name: (self.rows.cell == name).to_numpy() for name in self.rows.cell.cat.categories}
        return strata

    @cached_property
    def _keeps(self) -> dict[str, Mask]:
        keeps = {}
        for name in self.conditions:
            own = self._in(name)
            if "deferred_by" in self.rows:
                kept = ~_listed(name, self.rows.deferred_by) & ~(own & self.deferred)
                defers = not kept.all()
            else:
                kept = np.where(own, ~self.deferred, self._source(own & ~self.deferred) >= 0)
                defers = bool((own & self.deferred).any())
            if defers:
                keeps[name] = kept
        return keeps

    @cached_property
    def _defers(self) -> dict[str, Mask]:
        if "deferred_by" in self.rows:
            return {name: ~kept for name, kept in self._keeps.items()}
        # Without that column, an item that none of a condition's people saw is known to be neither kept nor deferred.
        return {
            name: np.where(self._in(name), self.deferred, self._source(self._in(name) & self.deferred) >= 0)
            for name in self._keeps
        }

    @cached_property
    def _holds(self) -> dict[str, Values]:
        advised = [name for name in self.conditions if name not in self.unaided] if self.unaided else []
        if "answer_in" in self.rows:
            return {
                name: np.where(self._keeps.get(name, True), _listed(name, self.rows.answer_in), np.nan)
                for name in advised
            }
        if not (self._has_items and "advice" in self.rows and "answer" in self.rows):
            return {}
        # Without that column, a condition's set is known only for the items on which somebody was shown it.
        holds = {}
        for name in advised:
            source = self._source(self._in(name) & (self.rows.advice != "").to_numpy())
            holds[name] = np.where(source >= 0, _inside(self.rows.answer, self.rows.advice.iloc[source]), np.nan)
        return holds

    @cached_property
    def _has_items(self) -> bool:
        return "item" in self.rows and not (self.rows.item == "").any()

    def _source(self, chosen: Mask) -> np.ndarray:
        """For each trial, the position of a chosen trial on the same item, or -1."""
        if not self._has_items:
            return np.full(len(self.rows), -1)
        item = self.rows.item.cat.codes.to_numpy()
        source = np.full(len(self.rows.item.cat.categories), -1)
        source[item[chosen]] = np.flatnonzero(chosen)
        return source[item]

    def _unaided(self) -> list[str]:
        if "advice" not in self.rows:
            return []
        signs = (self.rows.advice != "").to_numpy() | self.deferred | ~np.isnan(self._number("advice_requested"))
        return [name for name in self.conditions if self._in(name).any() and not signs[self._in(name)].any()]

    def _in(self, condition: str) -> Mask:
        return (self.rows.condition == condition).to_numpy()

    def _number(self, column: str) -> Values:
        return self.rows[column].to_numpy() if column in self.rows else np.full(len(self.rows), np.nan)

    def _on_roster(self, rating: str) -> bool:
        return rating in self.people and bool(np.isnan(self._number(rating)).all())

    def _rating(self, name: str) -> Values:
        if self._on_roster(name):
            return self.people[name].to_numpy()[self.rows.person]
        return np.where(self.deferred, np.nan, self._number(name)) if name == "utility" else self._number(name)

    def _among(self, labels: str, sets: str, *, joined: bool = True) -> Values:
        if labels not in self.rows or sets not in self.rows:
            return np.full(len(self.rows), np.nan)
        return _inside(self.rows[labels], self.rows[sets], joined=joined)


def _listed(name: str, lists: pd.Series) -> Mask:
    return np.array([f"|{name}|" in f"|{cell}|" for cell in lists.cat.categories], dtype=bool)[lists.cat.codes]


def _inside(labels: pd.Series, sets: pd.Series, *, joined: bool = True) -> Values:
    """Whether each label is in its row's set, or equals it if sets are not `joined` by |. NaN for a blank label."""
    names, cells = labels.cat.categories.tolist(), sets.cat.categories.tolist()
    codes, pairs = pd.factorize(sets.cat.codes.to_numpy().astype(np.int64) * len(names) + labels.cat.codes.to_numpy())
    distinct = ((names[pair % len(names)], cells[pair // len(names)]) for pair in pairs.tolist())
    found = [(f"|{name}|" in f"|{cell}|" if joined else name == cell) if name else np.nan for name, cell in distinct]
    return np.array(found, dtype=float)[codes]
