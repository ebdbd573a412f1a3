"""Drawing the items that each participant sees. An item is its rank: 0 for the easiest of the pool."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Ranks = NDArray[np.int64]
TRIES = 20


def stratified_lists(pool: int, count: int, rng: np.random.Generator, *, people: int = 1) -> Ranks:
    """For each person, `count` distinct ranks below `pool`, in random order: one from each of `count` equal bands.

    With the pool sorted by difficulty, everyone gets a list of their own that is about as hard as any other.
    """
    edges = np.arange(count + 1) * pool // count
    return rng.permuted(rng.integers(edges[:-1], edges[1:], size=(people, count)), axis=1)


class Seen:
    """The units that one person has been given. Without `units`, by rank, every item is a unit of its own."""

    def __init__(self, units: Ranks | None = None) -> None:
        self._units = units
        self._given: set[int] = set()

    def add(self, rank: int) -> bool:
        """Whether its unit is new to this person."""
        unit = rank if self._units is None else int(self._units[rank])
        is_new = unit not in self._given
        self._given.add(unit)
        return is_new

    def add_all(self, ranks: Iterable[int]) -> None:
        for rank in ranks:
            self.add(rank)

    def add_one_of(self, ranks: Ranks, rng: np.random.Generator) -> int | None:
        """A random one whose unit is new, if there is any. A few tries spare a large pool a pass over all of it."""
        for rank in rng.choice(ranks, TRIES).tolist():
            if self.add(rank):
                return rank
        return next((rank for rank in rng.permutation(ranks).tolist() if self.add(rank)), None)


@dataclass(frozen=True)
class Candidates:
    """The items that lists are drawn from, in cells: one for each combination of the values that are balanced."""

    ranks: Ranks
    cells: list[Ranks]
    values: Ranks  # (cells, columns): each cell's value in each column, numbered through all the columns

    @classmethod
    def of(cls, table: pd.DataFrame, balance: Sequence[str] = (), where: Mapping[str, list[str]] | None = None) -> Self:
        """`table` has a row for each item, indexed by ascending rank. Only those with the values `where` count."""
        for column, wanted in (where or {}).items():
            table = table[table[column].isin(wanted)]
        ranks = table.index.to_numpy(np.int64)
        if not balance:
            return cls(ranks, [ranks], np.empty((1, 0), np.int64))
        codes = np.column_stack([pd.factorize(table[column], sort=True)[0] for column in balance])
        codes += np.append(0, np.cumsum(codes.max(axis=0) + 1)[:-1])
        values, cell = np.unique(codes, axis=0, return_inverse=True)
        cells = np.split(ranks[np.argsort(cell, kind="stable")], np.cumsum(np.bincount(cell))[:-1])
        return cls(ranks, cells, values)

    def draw(self, count: int, seen: Seen, rng: np.random.Generator) -> list[int]:
        """A list in random order. Each cell's share of it is stratified by difficulty."""
        drawn = []
        for cell, quota in zip(self.cells, self._quotas(count, rng), strict=True):
            if quota:
                drawn += [self._unseen(cell, at, quota, seen, rng) for at in stratified_lists(len(cell), quota, rng)[0]]
        return drawn if len(self.cells) == 1 else rng.permutation(drawn).tolist()

    def draw_shares(self, shares: int, count: int, seen: Seen, rng: np.random.Generator) -> list[list[int]]:
        """Several lists for one person. If each is too short to be balanced or stratified, they are so together."""
        if count >= max(len(self.cells), 2):
            return [self.draw(count, seen, rng) for _ in range(shares)]
        together = self.draw(shares * count, seen, rng)
        return [together[share::shares] for share in range(shares)]

    def draw_spares(self, count: int, beside: int, seen: Seen, rng: np.random.Generator) -> list[int]:
        """Items for practice and attention checks, which need no balance, `beside` a list of that length."""
        offered = self.ranks[rng.choice(len(self.ranks), min(beside + count, len(self.ranks)), replace=False)].tolist()
        spares: list[int] = []
        while len(spares) < count and offered:
            if seen.add(rank := offered.pop(0)):
                spares.append(rank)
        return spares + [self._any_unseen([], seen, rng) for _ in range(count - len(spares))]

    def _quotas(self, count: int, rng: np.random.Generator) -> list[int]:
        """Each place goes to the cell whose values have had the fewest so far, and then to the emptiest cell."""
        if len(self.cells) == 1:
            return [count]
        quotas, had = np.zeros(len(self.cells), np.int64), np.zeros(self.values.max() + 1, np.int64)
        sizes = np.array([len(cell) for cell in self.cells])
        for _ in range(count):
            cost = had[self.values].sum(axis=1) * (count + 1) + quotas + rng.random(len(quotas))
            chosen = np.where(quotas < sizes, cost, np.inf).argmin()
            quotas[chosen] += 1
            had[self.values[chosen]] += 1
        return quotas.tolist()

    def _unseen(self, cell: Ranks, at: int, quota: int, seen: Seen, rng: np.random.Generator) -> int:
        """The cell's item `at` this position or, if its unit has been seen, one that is about as difficult."""
        if seen.add(rank := int(cell[at])):
            return rank
        reach = len(cell) // (2 * quota) + 1
        return self._any_unseen([cell[max(at - reach, 0) : at + reach + 1], cell], seen, rng)

    def _any_unseen(self, preferred: list[Ranks], seen: Seen, rng: np.random.Generator) -> int:
        for ranks in [*preferred, self.ranks]:
            if (rank := seen.add_one_of(ranks, rng)) is not None:
                return rank
        raise ValueError("The pool has run out of units, which the build should have refused.")
