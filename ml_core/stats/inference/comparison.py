"""Means and their differences, from one value a person."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, nctdtrinc, stdtr, stdtrit

from ml_core.errors import InputError
from ml_core.stats.measures import Values

# Means of equal values differ in their last bits. Differences this small, relative to the values, are none.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Moments:
    """Of the last axis of an array, without its NaNs. Other axes are kept, so many studies are tested at once."""

    n: Values
    mean: Values
    squares: Values  # of deviations from the mean

    @classmethod
    def of(cls, values: ArrayLike) -> "Moments":
        values = np.asarray(values, dtype=float)
        present = ~np.isnan(values)
        n = present.sum(axis=-1)
        with np.errstate(invalid="ignore"):
            mean = values.sum(axis=-1, where=present) / n
        squares = np.square(values - mean[..., None]).sum(axis=-1, where=present)
        varies = squares > n * (ROUNDING * mean) ** 2
        return cls(n, mean, np.where(varies, squares, 0.0))


def differences(a: Values, b: Values) -> Values:
    """a minus b, and exactly zero where they differ only by rounding."""
    gap = a - b
    return np.where(abs(gap) <= ROUNDING * np.maximum(abs(a), abs(b)), 0.0, gap)


def standard_error(groups: Sequence[Moments], *, pooled: bool = False) -> tuple[Values, Values]:
    """Of a sum or difference of independent means, with its degrees of freedom: Welch's or, `pooled`, Student's."""
    with np.errstate(divide="ignore", invalid="ignore"):
        if pooled:
            df = np.sum([group.n - 1 for group in groups], axis=0)
            return np.sqrt(sum(group.squares for group in groups) / df * sum(1 / group.n for group in groups)), df
        parts = np.array([group.squares / (group.n - 1) / group.n for group in groups])
        spread = sum(part**2 / (group.n - 1) for part, group in zip(parts, groups, strict=True))
        return np.sqrt(parts.sum(axis=0)), parts.sum(axis=0) ** 2 / spread


def two_sided_p(t: ArrayLike, df: ArrayLike) -> Values:
    return 2 * stdtr(df, -np.abs(t))


class TTest(NamedTuple):
    difference: Values
    error: Values
    df: Values
    p_value: Values  # NaN where a sample has under two people, or nothing varies
    variance: Values  # the square of what the effect size divides by


def t_test(a: Values, b: Values, *, paired: bool = False, minus: Values | None = None, slides: bool = False) -> TTest:
    """Of a minus b, less the mean of the independent sample `minus`. Reports and simulated studies share it.

    People lie along the last axis. Other axes are kept, so many studies are tested at once.
    """
    if paired:
        compared = [Moments.of(differences(a, b))]
        difference = compared[0].mean
        scale = Moments.of(a).mean
    else:
        compared = [Moments.of(a), Moments.of(b)]
        difference = compared[0].mean - compared[1].mean
        scale = np.maximum(abs(compared[0].mean), abs(compared[1].mean))
    samples = list(compared)
    if minus is not None:
        samples.append(Moments.of(minus))
        difference = difference - samples[-1].mean
    difference = np.where(abs(difference) <= ROUNDING * abs(scale), 0.0, difference)

    error, df = standard_error(samples, pooled=len(samples) == 1 or (slides and minus is None))
    squares = np.sum([sample.squares for sample in compared], axis=0)
    divisor = sum(sample.n if slides else sample.n - 1 for sample in compared)
    testable = (squares > 0) & np.all([sample.n > 1 for sample in samples], axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = np.where(testable, two_sided_p(difference / error, df), np.nan)
        return TTest(difference, error, df, p_value, squares / divisor)


@dataclass(frozen=True)
class Estimate:
    """A mean. `margin` is half of its 95% interval. What cannot be estimated is None."""

    n: int
    mean: float | None = None
    sd: float | None = None
    margin: float | None = None


def estimate(values: ArrayLike, *, minus: ArrayLike | None = None, slides: bool = False) -> Estimate:
    """The mean of one value a person, less the mean of the independent sample `minus`. NaN is a missing value."""
    groups = [Moments.of(_checked(each)) for each in (values, minus) if each is not None]
    own, *other = groups
    fewest = min(group.n for group in groups)
    if fewest == 0:
        return Estimate(0)
    mean = float(own.mean - sum(group.mean for group in other))
    if fewest == 1:
        return Estimate(int(own.n), mean)
    if slides:
        margin = 1.96 * math.sqrt(sum(group.squares / group.n**2 for group in groups))
    else:
        error, df = standard_error(groups)
        margin = float(error * stdtrit(df, 0.975)) if error else 0.0
    divisor = own.n if slides else own.n - 1
    return Estimate(int(own.n), mean, math.sqrt(own.squares / divisor), margin)


@dataclass(frozen=True)
class Comparison:
    """a against b, with 95% intervals. Where there is no test, `note` says why and its figures are None."""

    a: Estimate
    b: Estimate
    test: Literal["welch", "student", "paired"]
    note: str = ""
    difference: float | None = None
    interval: tuple[float, float] | None = None
    t: float | None = None
    df: float | None = None
    p_value: float | None = None
    effect_size: float | None = None  # Cohen's d or, of a paired test, d_z
    effect_interval: tuple[float, float] | None = None

    @property
    def paired(self) -> bool:
        return self.test == "paired"


def compare(
    a: ArrayLike, b: ArrayLike, *, paired: bool = False, minus: ArrayLike | None = None, slides: bool = False
) -> Comparison:
    """Welch's two-sided test and Cohen's d of a minus b, on one value a person. NaN is a missing value.

    With `paired`, a and b are of the same people in the same order. Those who have both values get the paired t test,
    and the effect size is d_z: the mean of their differences over the standard deviation of the differences.
    `minus` is of further people. Its mean is subtracted from the difference, and its error is added to the test's.
    `slides` gives Student's test in place of Welch's, and standard deviations with divisor N.

    >>> round(compare([0.8, 0.9, 0.7, 0.8], [0.6, 0.7, 0.6, 0.5]).p_value, 4)
    0.0134
    >>> round(compare([0.8, 0.9, 0.7, 0.8], [0.6, 0.7, 0.6, 0.5], paired=True).p_value, 4)
    0.0163
    """
    a, b = _checked(a), _checked(b)
    minus = None if minus is None else _checked(minus)
    test: Literal["welch", "student", "paired"] = "student" if slides and minus is None else "welch"
    if paired:
        test = "paired"
        a, b = _complete_pairs(a, b)
    means = estimate(a, slides=slides), estimate(b, slides=slides)
    fewest = min(mean.n for mean in means)
    if minus is not None:
        fewest = min(fewest, int(Moments.of(minus).n))
    if fewest == 0:
        return Comparison(*means, test, "a group without values")
    difference, error, df, p_value, variance = map(float, t_test(a, b, paired=paired, minus=minus, slides=slides))
    if math.isnan(p_value):
        return Comparison(*means, test, _why_untestable(fewest, paired=paired), difference)

    margin = float(error * stdtrit(df, 0.975))
    t = difference / error
    sd = math.sqrt(variance)
    low, high = _noncentrality_interval(t, df)
    return Comparison(
        *means,
        test,
        difference=difference,
        interval=(difference - margin, difference + margin),
        t=t,
        df=df,
        p_value=p_value,
        effect_size=difference / sd,
        effect_interval=(low * error / sd, high * error / sd),
    )


def holm(p_values: ArrayLike) -> Values:
    """Holm's adjustment along the last axis. NaN marks a test that could not be made, which does not count."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p, axis=-1)
    remaining = (~np.isnan(p)).sum(axis=-1, keepdims=True) - np.arange(p.shape[-1])
    adjusted = np.maximum.accumulate(np.take_along_axis(p, order, axis=-1) * remaining, axis=-1)
    return np.take_along_axis(np.minimum(adjusted, 1), np.argsort(order, axis=-1), axis=-1)


def _noncentrality_interval(t: float, df: float) -> tuple[float, float]:
    """Inverting the test itself makes the interval of d exclude zero exactly when p is below 0.05."""
    if abs(t) <= 100:
        low, high = nctdtrinc(df, [0.975, 0.025], t)
    else:  # SciPy's search can take minutes out here, where the errors of the mean and of the scale simply add up
        scale = np.sqrt(chdtri(df, [0.975, 0.025]) / df)
        low, high = sorted(t + np.copysign(np.hypot(1.96, t * (scale - 1)), t * (scale - 1)))
    return float(low), float(high)


def _complete_pairs(a: Values, b: Values) -> tuple[Values, Values]:
    if len(a) != len(b):
        raise InputError(f"Paired samples have {len(a)} and {len(b)} values. Give one of each for every person.")
    complete = ~np.isnan(a) & ~np.isnan(b)
    return a[complete], b[complete]


def _why_untestable(fewest: int, *, paired: bool) -> str:
    if fewest == 1:
        return "only one person with both conditions" if paired else "a group of one person"
    return "no variation in people's differences" if paired else "no variation within either group"


def _checked(values: ArrayLike) -> Values:
    values = np.asarray(values, dtype=float)
    if values.ndim != 1 or np.isinf(values).any():
        raise InputError("A group is a flat list with one finite value a person. Average each person's trials first.")
    return values
