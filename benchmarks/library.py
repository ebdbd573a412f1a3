"""ml_core's statistics and losses from Python, beside the libraries that a researcher would otherwise call."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
import torch
from scipy.stats import ttest_ind
from statsmodels.stats.power import TTestIndPower

from benchmarks.measuring import Row, best, duration, table, times
from ml_core.deferral import DCE, deferral_metrics
from ml_core.stats import compare, min_sample_size
from ml_core.stats.blueprint import BlockPlan, Blueprint
from ml_core.stats.plan import AnalysisPlan
from ml_core.stats.power import simulate_power
from ml_core.stats.simulation import Behaviour
from tests.ml_core.stats.example import example_items

Work = Callable[[], object]

rng = np.random.default_rng(0)


def row(work: str, ours: Work, peer: str = "", theirs: Work | None = None) -> Row:
    seconds = best(ours)
    if theirs is None:
        return {"Work": work, "Setwise": duration(seconds)}
    beside = best(theirs)
    return {"Work": work, "Setwise": duration(seconds), "Peer": f"{duration(beside)} ({peer})"} | {
        "Ratio": times(beside / seconds)
    }


def comparison(people: int) -> Row:
    a, b = rng.normal(0.3, size=people), rng.normal(size=people)
    return row(
        f"compare, {people:,} a group",
        lambda: compare(a, b),
        "SciPy, without the effect size",
        lambda: ttest_ind(a, b, equal_var=False).confidence_interval(),
    )


def sample_size(effect: float) -> Row:
    return row(
        f"min_sample_size({effect})",
        lambda: min_sample_size(effect),
        "statsmodels",
        lambda: TTestIndPower().solve_power(effect, alpha=0.05, power=0.8),
    )


def simulated_power(people: int) -> Row:
    pool, advice = example_items()
    groups = [[BlockPlan([name], trials=15)] for name in advice]
    study = Blueprint(pool, advice, groups, AnalysisPlan(), Behaviour())
    means = rng.normal(size=(2000, 4, people))
    return row(
        f"1,000 simulated studies, {people:,} a condition",
        lambda: simulate_power(study, [people]),
        "SciPy, their 12,000 tests alone",
        lambda: [ttest_ind(a, b, equal_var=False) for groups in means for a, b in combinations(groups, 2)],
    )


def loss(batch: int) -> Row:
    scores = torch.randn(batch, 101, requires_grad=True)
    labels, right = torch.randint(100, [batch]), torch.randint(2, [batch])
    return row(f"DCE and its gradient, {batch:,} × 100", lambda: DCE().loss(scores, labels, right).backward())


def metrics(items: int) -> Row:
    model, expert, score, confidence = rng.random((4, items))
    given = {"model_correct": model < 0.8, "expert_correct": 1.0 * (expert < 0.7), "expert_confidence": confidence}
    return row(f"deferral_metrics, {items:,} items", lambda: deferral_metrics(defer_score=score - 0.8, **given))


INPUTS = {
    comparison: (30, 300),
    sample_size: (0.87, 0.1),
    simulated_power: (30, 300),
    loss: (64, 5120),
    metrics: (1000, 100_000),
}


def tables(options: Namespace) -> Iterator[str]:
    yield table(work(size) for work, sizes in INPUTS.items() for size in sizes[: 1 if options.small else None])
