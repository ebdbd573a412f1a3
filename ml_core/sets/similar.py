"""RCPS-LD: risk-controlling sets shaped by how unlike their labels are.

Babbar's slides state the aim and the guarantee. This construction is ours.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml_core.errors import InputError
from ml_core.sets.growth import Growth
from ml_core.sets.inputs import Flags, Floats, Integers, as_matrix
from ml_core.sets.ranking import descending, largest, row_counts
from ml_core.sets.rcps import RCPS

MAX_MU = 100
SYMMETRY_TOLERANCE = 1e-6


def as_dissimilarity(values: ArrayLike | None) -> Floats:
    """A checked copy, (K, K), with rounding errors in its symmetry and on its diagonal removed."""
    matrix = np.array(values, dtype=np.float64)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < 2:
        raise InputError(f"dissimilarity: should be a K × K matrix, not of shape {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise InputError("dissimilarity: holds NaN or an infinity. Give every pair of classes a finite distance.")
    for fault, wrong in dissimilarity_faults(matrix).items():
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            raise InputError(f"dissimilarity[{row}, {column}]: {matrix[row, column]:g} {fault}")
    np.fill_diagonal(matrix, 0)
    return np.maximum(np.maximum(matrix, matrix.T), 0)


def dissimilarity_faults(matrix: Floats) -> dict[str, Flags]:
    """For each thing that can be wrong with a finite square matrix, the cells where it is."""
    tolerance = SYMMETRY_TOLERANCE * np.abs(matrix).max()
    return {
        "is negative. Distances start at 0.": matrix < -tolerance,
        "should be 0, as a class is not unlike itself. If these are similarities, subtract them from the largest.": (
            np.diag(np.diag(matrix) > tolerance)
        ),
        "differs from its mirror image across the diagonal. Make the two equal.": np.abs(matrix - matrix.T) > tolerance,
    }


def set_dissimilarity(sets: ArrayLike, dissimilarity: ArrayLike) -> Floats:
    """The greatest distance between two labels of each set, (n,); 0 for fewer than two."""
    matrix, members = as_dissimilarity(dissimilarity), np.asarray(sets, dtype=bool)
    if members.shape[1:] != (len(matrix),):
        raise InputError(f"sets: should have shape (n, {len(matrix)}), not {members.shape}.")
    sizes = members.sum(axis=1)
    widest = np.where(sizes == len(matrix), matrix.max(), 0.0)
    for row in np.flatnonzero((sizes > 1) & (sizes < len(matrix))):
        labels = np.flatnonzero(members[row])
        widest[row] = matrix[labels[:, None], labels].max()
    return widest


@dataclass(frozen=True)
class Shaping:
    """Sets of two or more against the equally long lists of their items' most probable labels.

    That tells similarity from size, which mean dissimilarity cannot: a longer set is wider by chance alone.
    """

    several: float  # the share of the sets that have two or more labels
    changed: float  # the share of those that are not that list
    shift: float  # their dissimilarity less the lists', in the lists' standard deviations; below 0 is more alike


def measure_shaping(sets: ArrayLike, probabilities: ArrayLike, dissimilarity: ArrayLike) -> Shaping:
    members = np.asarray(sets, dtype=bool)
    several = members.sum(axis=1) > 1
    if not several.any():
        return Shaping(0, 0, 0)
    members = members[several]
    likeliest = largest(as_matrix(probabilities)[several].astype(np.float64), members.sum(axis=1))
    own, theirs = (set_dissimilarity(each, dissimilarity) for each in (members, likeliest))
    # Under a coarse hierarchy every list can be equally wide, and then the sets' own spread is the only unit.
    unit = next((each.std() for each in (theirs, own) if np.ptp(each) > 0), 0)
    shift = float((own - theirs).mean() / unit) if unit else 0.0
    return Shaping(float(several.mean()), float((members != likeliest).any(axis=1).mean()), shift)


@dataclass(frozen=True)
class RCPSLD(RCPS):
    """RCPS whose sets hold alike labels (`mu` > 0) or unlike ones (`mu` < 0), with the same guarantee.

    The labels of a row are put in an order that weighs probability against `dissimilarity` (K, K); see `Growth`. The
    r-th label then scores as the r-th largest probability. So at any threshold a set is as long as RCPS's, and only
    its members differ. The order does not depend on the threshold, so sets are nested, which is all that the
    guarantee needs. At `mu` = 0, or with equal distances, this is RCPS.

    >>> far = [[0, 2, 1], [2, 0, 2], [1, 2, 0]]
    >>> RCPSLD(mu=2, dissimilarity=far).scores([[0.5, 0.3, 0.2]]).tolist()
    [[-0.5, -0.2, -0.3]]
    """

    mu: float = 2.0
    dissimilarity: ArrayLike | None = field(default=None, repr=False)

    block_cells: ClassVar[int] = 1 << 18  # a growing set has three numbers a label to keep in the cache

    def __post_init__(self) -> None:
        super().__post_init__()
        if not abs(self.mu) <= MAX_MU:
            raise InputError(f"mu: should lie between -{MAX_MU} and {MAX_MU}, such as 2, not {self.mu!r}.")
        object.__setattr__(self, "dissimilarity", as_dissimilarity(self.dissimilarity))

    def _matrix(self, probabilities: ArrayLike) -> NDArray:
        matrix, classes = super()._matrix(probabilities), len(np.asarray(self.dissimilarity))
        if matrix.shape[1] != classes:
            raise InputError(f"dissimilarity: covers {classes} classes, but there are {matrix.shape[1]}.")
        return matrix

    def block_scores(self, block: Floats, u: Floats) -> Floats:
        if not self._growth:
            return super().block_scores(block, u)
        scores = np.empty(block.shape)
        np.put_along_axis(scores, self._growth.order(block), -descending(block), axis=1)
        return scores

    def block_scores_to_count(self, block: Floats, u: Floats, limit: float) -> Floats:
        return super().block_scores(block, u)

    def block_true_scores(self, block: Floats, labels: Integers, u: Floats) -> Floats:
        scores = super().block_true_scores(block, labels, u)
        if self._growth:
            places = self._growth.places(block, labels)
            later = np.flatnonzero(places)
            scores[later] = -descending(block[later])[np.arange(len(later)), places[later]]
        return scores

    def block_sets(self, block: Floats, u: Floats, threshold: float) -> Flags:
        plain = super().block_sets(block, u, threshold)
        return self._growth.first(block, row_counts(plain)) if self._growth else plain

    @cached_property
    def _growth(self) -> Growth | None:
        return Growth.of(np.asarray(self.dissimilarity), self.mu)
