import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.power import TTestIndPower, TTestPower

from ml_core.errors import InputError
from ml_core.stats import min_sample_size
from ml_core.stats.blueprint import BlockPlan, Blueprint
from ml_core.stats.inference.sample_size import detectable_effect, power_at
from ml_core.stats.measures import COMPARED
from ml_core.stats.plan import AnalysisPlan
from ml_core.stats.power import simulate_power
from ml_core.stats.simulation import Behaviour, Pool, Shown
from tests.ml_core.stats.example import example_items

POOL, ADVICE = example_items(1000)


def between(conditions, **block):
    return [[BlockPlan([name], 15, **block)] for name in conditions]


def study(*primary, conditions=ADVICE, **behaviour):
    return Blueprint(POOL, conditions, between(conditions), AnalysisPlan(primary=list(primary)), Behaviour(**behaviour))


@pytest.mark.parametrize(("d", "size"), [(0.87, 22), (0.27, 217), (1.04, 16), (0.269, 218), (-0.87, 22), (50, 2)])
def test_n_min_has_the_worked_values(d, size):
    assert min_sample_size(d) == size


def test_a_holm_family_of_18_needs_42_people_a_group():
    assert min_sample_size(0.87, tests=18) == 42


@pytest.mark.parametrize("d", [0.01, 0.2, 0.5, 1.3])
@pytest.mark.parametrize(("power", "level"), [(0.8, 0.05), (0.95, 0.001)])
def test_n_min_agrees_with_statsmodels(d, power, level):
    size = min_sample_size(d, power=power, significance=level)
    assert TTestIndPower().power(d, size - 1, level) < power <= TTestIndPower().power(d, size, level)


def test_n_min_is_unbounded_only_without_an_effect():
    assert min_sample_size(0) == math.inf
    assert min_sample_size(1e-6) == pytest.approx(15.6978e12, rel=1e-4)


def test_the_curve_agrees_with_statsmodels_and_survives_the_far_tail():
    sizes = [2, 10, 40]
    assert [power_at(0.6, n, tests=5) for n in sizes] == pytest.approx(
        [TTestIndPower().power(0.6, n, 0.01) for n in sizes]
    )
    assert [power_at(3, n) for n in (200, 5000, 1_000_000)] == pytest.approx([1, 1, 1])
    assert power_at(0, 30) == pytest.approx(0.05)


def test_the_detectable_effect_inverts_the_sample_size():
    expected = TTestIndPower().solve_power(nobs1=42, alpha=0.05 / 18, power=0.8)
    assert (detectable_effect(22), detectable_effect(42, tests=18)) == (0.87, math.ceil(100 * expected) / 100)


@pytest.mark.parametrize("wrong", [{"effect_size": math.nan}, {"power": 80}, {"significance": 0}, {"tests": 0}])
def test_impossible_figures_are_refused(wrong):
    with pytest.raises(InputError, match="Give"):
        min_sample_size(**{"effect_size": 0.5} | wrong)


def test_without_a_true_effect_5_in_100_studies_reject():
    result = simulate_power(study({"a": "raps", "b": "none"}, reliance=0), [30], studies=3000)
    assert result.power[0, 0] == pytest.approx(0.05, abs=0.012)


def test_holm_keeps_a_whole_family_at_5_in_100():
    result = simulate_power(study(conditions=dict.fromkeys("abcd", ADVICE["raps"])), [30], studies=2000)
    assert len(result.contrasts) == 18
    assert 0.03 < result.any_power[0] < 0.06


def test_excess_bias_keeps_its_level_where_bias_does_not():
    def rate(metric):
        pair = {"metric": metric, "a": "everything", "b": "top1"}
        everything = Shown.of([range(50)] * 1000, [False] * 1000)
        conditions = {"none": ADVICE["none"], "top1": ADVICE["top1"], "everything": everything}
        return simulate_power(study(pair, conditions=conditions, reliance=0), [30], studies=1500).power[0, 0]

    assert rate("excess_bias") == pytest.approx(0.05, abs=0.016)
    assert rate("bias") > 0.99


def test_a_planted_effect_is_found_at_the_predicted_rate():
    """Identical people on identical items, with perfect advice that they follow one time in five."""
    labels = np.zeros(999, dtype=int)
    pool, kept = Pool(labels, np.zeros(999), labels, 2), [False] * 999
    conditions = {"helped": Shown.of([[0]] * 999, kept), "alone": Shown.of([[]] * 999, kept)}
    blueprint = Blueprint(
        pool, conditions, between(conditions, shared_list=[499] * 15), AnalysisPlan(), Behaviour(reliance=0.2, spread=0)
    )
    alone = stats.norm.cdf(stats.norm.ppf(0.6) * np.hypot(1, 0.6))  # on the pool's middle item
    helped = alone + 0.2 * (1 - alone)
    d = (helped - alone) / np.sqrt((helped * (1 - helped) + alone * (1 - alone)) / 2 / 15)
    result = simulate_power(blueprint, [10, 30, 60], studies=2000)
    assert result.effect_sizes[0] == pytest.approx(d, abs=0.02)
    assert result.power[:, 0] == pytest.approx([power_at(d, n) for n in result.sizes], abs=0.03)
    assert (result.needed(), result.needed(0.999)) == ([60], [None])


def test_every_measure_can_be_planned_for():
    planned = [{"metric": metric, "a": "raps", "b": "d-raps"} for metric in COMPARED]
    blueprint = replace(study(*planned), answer_first=["raps", "d-raps"], set_only=["raps"])
    result = simulate_power(blueprint, [20], studies=20)
    power = dict(zip(COMPARED, result.power[0], strict=True))
    assert np.isfinite([*result.differences, *result.effect_sizes]).all()
    assert (power["adoption"], power["requests"]) == (1, 0)
    assert result.contrasts[COMPARED.index("utility")].subset.name == "non-deferred"


def test_a_rating_that_is_asked_once_is_one_whole_number_about_all_trials():
    blueprint = study({"metric": "utility", "a": "raps", "b": "d-raps"})
    each_trial, once = (
        simulate_power(replace(blueprint, groups=between(ADVICE, asked_once=ratings)), [2], studies=1)
        for ratings in (["trust"], ["trust", "utility"])
    )
    assert [each.contrasts[0].subset.name for each in (each_trial, once)] == ["non-deferred", "all"]
    assert [(2 * each.differences[0]).is_integer() for each in (each_trial, once)] == [False, True]


def test_power_on_deferred_trials_finds_nothing_against_people_alone():
    result = simulate_power(study({"a": "none", "b": "d-raps", "trials": "deferred"}), [30], studies=600)
    assert result.power[0, 0] == pytest.approx(0.05, abs=0.03)


def test_a_simulation_follows_from_its_seed():
    first, again, other = (simulate_power(replace(study(), seed=seed), [10], studies=20) for seed in (1, 1, 2))
    assert list(first.differences) == list(again.differences) != list(other.differences)


@pytest.mark.parametrize(("sizes", "studies"), [([1], 10), ([], 10), ([30], 0), ([1_000_000], 1), ([30], 10**8)])
def test_a_simulation_past_the_limits_is_refused(sizes, studies):
    with pytest.raises(InputError, match="Simulate"):
        simulate_power(study(), sizes, studies=studies)


@pytest.mark.parametrize("dz", [0.2, 0.5, 1.3])
def test_paired_power_agrees_with_statsmodels(dz):
    size = min_sample_size(dz, paired=True)
    assert TTestPower().power(dz, size - 1, 0.05) < 0.8 <= TTestPower().power(dz, size, 0.05)
    assert power_at(dz, 9, paired=True, tests=5) == pytest.approx(TTestPower().power(dz, 9, 0.01))
    assert detectable_effect(34, paired=True) == 0.5


BASELINE = BlockPlan(["none"], 10, "baseline")
DESIGNS = {
    "within": [[BlockPlan(["none", "top1", "raps"], 10)]],
    "baseline, then between": [[BASELINE, BlockPlan([name], 10, "main")] for name in ("top1", "raps")],
    "baseline, then within": [[BASELINE, BlockPlan(["top1", "raps"], 10, "main")]],
    "a separate unaided group": [[BlockPlan(["none"], 10)], [BlockPlan(["top1", "raps"], 10)]],
    "one group is its own baseline": [[BlockPlan(["none", "top1"], 10)], [BlockPlan(["raps"], 10)]],
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("metric", "b"), [("accuracy", "none"), ("excess_bias", "top1")])
def test_every_design_keeps_the_stated_level(design, metric, b):
    blueprint = replace(study({"metric": metric, "a": "raps", "b": b}, reliance=0, spread=0.8), groups=DESIGNS[design])
    assert 0.035 < simulate_power(blueprint, [20], studies=2000).power[0, 0] < 0.065


def test_a_comparison_without_values_has_no_power_and_no_effect():
    baseline = replace(BASELINE, items=POOL.by_difficulty[:500])
    groups = [[baseline, BlockPlan([name], 10, "main")] for name in ("top1", "raps")]
    blueprint = replace(study({"metric": "excess_bias", "a": "raps", "b": "top1"}), groups=groups)
    result = simulate_power(blueprint, [10], studies=10)
    assert (result.power[0, 0], result.effect_sizes[0]) == (0, 0)


def test_pairing_takes_out_the_differences_between_people():
    apart = study({"a": "top1", "b": "none"}, skill=0.4, spread=1.5, reliance=0.3)
    together = replace(apart, groups=[[BlockPlan(["top1", "none"], 15)]])
    welch, paired = (simulate_power(each, [10, 30], studies=1000) for each in (apart, together))
    assert (welch.paired, paired.paired) == ([False], [True])
    assert paired.power[1, 0] > welch.power[1, 0] + 0.2
    assert paired.power[1, 0] == pytest.approx(power_at(paired.effect_sizes[0], 30, paired=True), abs=0.06)


def test_a_block_draws_only_on_its_items_and_asks_only_its_ratings():
    kept = np.flatnonzero(~ADVICE["d-raps"].deferred)
    block = BlockPlan(["raps", "d-raps"], 5, items=kept, never_asked=["trust"])
    result = simulate_power(replace(study(), groups=[[block]]), [5], studies=2)
    assert [(each.metric, each.subset.name) for each in result.contrasts] == [("accuracy", "all"), ("utility", "all")]


def test_many_interleaved_conditions_need_declared_comparisons():
    conditions = {f"c{number}": ADVICE["raps"] for number in range(200)}
    groups = [[BlockPlan(list(conditions), 1)]]
    with pytest.raises(InputError, match="Declare"):
        simulate_power(replace(study(conditions=conditions), groups=groups), [5], studies=2)
    declared = replace(study({"a": "c0", "b": "c199"}, conditions=conditions), groups=groups)
    assert simulate_power(declared, [20], studies=2).paired == [True]
