"""Power and sample size of the two-sided t test, from the noncentral t distribution.

The test is on two equal groups or, with `paired`, on one group that has both conditions. The effect size is then d_z.
"""

import math
from bisect import bisect_left

import numpy as np
from scipy.special import nctdtr, ndtri, stdtrit

from ml_core.errors import InputError

# Beyond this many people a group, the normal approximation is as good as the noncentral t and far quicker.
LARGE = 1e7


def power_at(
    effect_size: float, per_group: int, *, significance: float = 0.05, tests: int = 1, paired: bool = False
) -> float:
    """The chance of finding an effect of Cohen's d = `effect_size`, in a Holm family of `tests` comparisons.

    The effect must pass Holm's first step, significance / tests. Other true effects in the family only add power.

    >>> round(power_at(0.87, 22), 3)
    0.805
    """
    _check(effect_size, significance, tests)
    if per_group < 2:
        raise InputError(f"A group of {per_group} cannot be tested. Plan for at least 2 people a group.")
    groups = 1 if paired else 2
    df = groups * (per_group - 1.0)
    shift = abs(effect_size) * math.sqrt(per_group / groups)
    critical = -stdtrit(df, significance / tests / 2)
    # Far out in its tail, where it is all but zero, the distribution function can come back as NaN.
    missed, wrong_way = np.nan_to_num(nctdtr(df, shift, [critical, -critical]))
    return float(1 - missed + wrong_way)


def min_sample_size(
    effect_size: float, *, power: float = 0.8, significance: float = 0.05, tests: int = 1, paired: bool = False
) -> float:
    """N_min: the least whole number of people a group that gives `power`; infinity where there is no effect.

    >>> min_sample_size(0.87), min_sample_size(0.87, tests=18)
    (22, 42)
    """
    _check(effect_size, significance, tests)
    if not significance < power < 1:
        raise InputError(f"The power is {power:g}. Give one between the significance level and 1, such as 0.8.")
    if effect_size**2 < 1e-300:
        return math.inf
    groups = 1 if paired else 2
    normal = groups * ((ndtri(power) - ndtri(significance / tests / 2)) / effect_size) ** 2
    if normal > LARGE:
        return math.ceil(normal)

    def reached(size: int) -> float:
        return power_at(effect_size, size, significance=significance, tests=tests, paired=paired)

    sizes = range(2, int(normal) + 100)
    return sizes[bisect_left(sizes, power, key=reached)]


def detectable_effect(
    per_group: int, *, power: float = 0.8, significance: float = 0.05, tests: int = 1, paired: bool = False
) -> float:
    """The least Cohen's d, in hundredths, that `per_group` people a group find with `power`."""

    def reached(hundredths: int) -> float:
        return power_at(hundredths / 100, per_group, significance=significance, tests=tests, paired=paired)

    return bisect_left(range(100_000), power, key=reached) / 100


def _check(effect_size: float, significance: float, tests: int) -> None:
    if not abs(effect_size) <= 1e9:
        raise InputError(f"The effect size is {effect_size}. Give Cohen's d, such as 0.5.")
    if not 1e-12 <= significance < 1:
        raise InputError(f"The significance level is {significance:g}. Give one between 0 and 1, such as 0.05.")
    if tests < 1:
        raise InputError(f"The number of tests is {tests}. Give at least 1.")
