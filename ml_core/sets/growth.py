"""The order in which labels join a set of RCPS-LD, for many rows at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ml_core.sets.inputs import Flags, Floats, Integers
from ml_core.sets.ranking import cuts, leading, row_counts

# What a unit of distance weighs against log probability at mu = ±1. A model confuses labels that are alike, so
# pushing those apart costs more in set size than pulling them together.
PULL, PUSH = 2.9, 2.1
# Only a set's first labels shape it. More would change it little, and cost a pass over the classes each.
SHAPING_LABELS = 5


@dataclass(frozen=True)
class Growth:
    """The top class comes first. Each next label is the one with the highest log probability less its penalty.

    The penalty grows with the distance to the farthest label so far if sets are to be alike. Otherwise it falls with
    the mean distance to them, since the farthest would stop mattering once a set had one unlike pair. Ties go to the
    lowest class index.
    """

    penalties: Floats  # (K, K), for each pair of labels
    alike: bool

    @classmethod
    def of(cls, distances: Floats, mu: float) -> Self | None:
        """None where no label would be favoured over another."""
        others = distances[~np.eye(len(distances), dtype=bool)].reshape(len(distances), -1)
        # The unit is how much nearer a label's nearest neighbour is than a typical other label.
        unit = np.median(others) - np.median(others.min(axis=1))
        if unit <= 1e-9 * others.max():
            unit = np.ptp(others)
        if mu == 0 or unit <= 1e-9 * others.max():
            return None
        weight = mu * (PULL if mu > 0 else PUSH)
        return cls((weight * (distances - others.min()) / unit).astype(np.float32), mu > 0)

    def order(self, block: Floats) -> Integers:
        """Each row's labels in the order in which they join, (n, K)."""
        leaders = [block.argmax(axis=1)]
        growing = _Growing(self, block, np.arange(len(block)), leaders[0])
        while growing.is_shaping:
            leaders.append(growing.best())
            growing.add(leaders[-1])
        rest = np.argsort(-growing.values(), axis=1, kind="stable")
        return np.column_stack([*leaders, rest[:, : -len(leaders)]])

    def places(self, block: Floats, labels: Integers) -> Integers:
        """Where each row's label stands in its `order`, from 0. Most are found in a step or two."""
        places, top = np.zeros(len(block), np.intp), block.argmax(axis=1)
        growing = _Growing(self, block, np.flatnonzero(top != labels), top)
        while growing.is_shaping:
            places[growing.rows] = growing.size
            best = growing.best()
            growing.add(best, going_on=best != labels[growing.rows])
        values, wanted = growing.values(), labels[growing.rows, None]
        own = np.take_along_axis(values, wanted, axis=1)
        before = (values > own) | ((values == own) & (np.arange(block.shape[1]) < wanted))
        places[growing.rows] = growing.size + row_counts(before)
        return places

    def first(self, block: Floats, sizes: Integers) -> Flags:
        """The first `sizes` labels of each row's `order`, (n, K)."""
        sets, top = np.zeros(block.shape, bool), block.argmax(axis=1)
        full = sizes == block.shape[1]
        sets[np.arange(len(block)), top] = sizes > 0
        sets[full] = True
        growing = _Growing(self, block, np.flatnonzero((sizes > 1) & ~full), top)
        while growing.is_shaping:
            best = growing.best()
            sets[growing.rows, best] = True
            growing.add(best, going_on=sizes[growing.rows] > growing.size + 1)
        values, wanted = growing.values(), sizes[growing.rows] - growing.size
        sets[growing.rows] |= leading(values, wanted, *cuts(np.sort(values, axis=1)[:, ::-1], wanted))
        return sets


class _Growing:
    """The unfinished sets of a block. Each holds `size` labels, whose log probabilities are struck out."""

    def __init__(self, growth: Growth, block: Floats, rows: Integers, top: Integers) -> None:
        self.growth, self.rows, self.size = growth, rows, 1
        self.logs = block[rows].astype(np.float32, copy=False)
        self.logs += np.finfo(np.float32).tiny  # an impossible label comes last, but before those struck out
        np.log(self.logs, out=self.logs)
        self.logs[np.arange(len(rows)), top[rows]] = -np.inf
        self.penalties = growth.penalties[top[rows]]  # the greatest so far if alike, and otherwise their total

    @property
    def is_shaping(self) -> bool:
        return len(self.rows) > 0 and self.size < min(SHAPING_LABELS, self.logs.shape[1])

    def values(self) -> Floats:
        if self.growth.alike or self.size == 1:
            return self.logs - self.penalties
        values = self.penalties * np.float32(-1 / self.size)
        values += self.logs
        return values

    def best(self) -> Integers:
        return self.values().argmax(axis=1)

    def add(self, labels: Integers, going_on: Flags | None = None) -> None:
        """Add a label to each set, and let go of those that are not `going_on`."""
        if going_on is not None and not going_on.all():
            self.rows, self.logs, self.penalties = self.rows[going_on], self.logs[going_on], self.penalties[going_on]
            labels = labels[going_on]
        self.logs[np.arange(len(labels)), labels] = -np.inf
        combine = np.maximum if self.growth.alike else np.add
        combine(self.penalties, self.growth.penalties[labels], out=self.penalties)
        self.size += 1
