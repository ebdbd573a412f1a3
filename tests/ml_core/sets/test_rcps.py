import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax

from ml_core.sets import RCPS, RCPSLD, TooFewCasesWarning, measure_shaping, set_dissimilarity
from ml_core.sets.bounds import allowed_errors, binomial, fewest_cases, hoeffding_bentkus
from tests.ml_core.sets.reference import awkward_model, covered, distances, model, models, shaped_levels

mus = st.sampled_from([-30, -2, 0.5, 2, 30])


def shaped(classes, mu, alpha=0.2, **options):
    return RCPSLD(alpha, 0.1, mu, distances(classes), **options)


def violations(method, probabilities, labels, cases, costs=None, draws=1000):
    """How often a calibration sample from this population leaves its true risk above alpha."""
    scores, rng = method.true_scores(probabilities, labels), np.random.default_rng(1)
    weights = np.ones(len(labels)) if costs is None else costs[labels]
    thresholds = [method.threshold(scores[d], labels[d]) for d in rng.integers(len(labels), size=(draws, cases))]
    risks = np.array([weights @ (scores > threshold) / len(labels) for threshold in thresholds])
    return int(np.sum(risks > method.alpha)), risks.mean()


@pytest.mark.parametrize(("cases", "errors"), [(21, -1), (22, 0), (100, 5), (1000, 87), (2000, 182), (5000, 472)])
def test_the_allowed_errors_match_the_worked_values(cases, errors):
    assert allowed_errors(cases, 0.1, 0.1) == errors


def test_the_bounds_match_the_worked_values():
    assert binomial(7, 100, 0.1) == pytest.approx(0.206051, abs=1e-6)
    assert hoeffding_bentkus(7, 100, 0.1) == pytest.approx(0.560104, abs=1e-6)
    assert hoeffding_bentkus(100 * 0.07, 100, 0.1) == pytest.approx(0.560104, abs=1e-6)
    assert hoeffding_bentkus(0, 22, 0.1) == pytest.approx(0.9**22)


@given(st.sampled_from([0.001, 0.02, 0.1, 0.5, 0.95]), st.sampled_from([0.001, 0.1, 0.25, 0.5]))
def test_the_fewest_cases_is_where_certifying_becomes_possible(alpha, delta):
    cases = fewest_cases(alpha, delta)
    assert allowed_errors(cases - 1, alpha, delta) == -1 < allowed_errors(cases, alpha, delta)


def test_the_threshold_is_the_next_probability_after_the_allowed_errors():
    probabilities, labels = model(100, 5)
    floor = np.sort(covered(probabilities, labels))[5]
    assert np.array_equal(RCPS().calibrate(probabilities, labels).predict(probabilities), probabilities >= floor)


@pytest.mark.parametrize("method", [RCPS(), RCPS(costs=[1, 0.5, 0]), shaped(3, 2, alpha=0.1)])
def test_too_few_cases_give_full_sets_and_a_warning(method):
    probabilities, labels = model(22, 3)
    with pytest.warns(TooFewCasesWarning, match="takes 22"):
        assert method.calibrate(probabilities[:21], labels[:21]).predict(probabilities).all()
    assert method.calibrate(probabilities, labels).threshold < np.inf


@pytest.mark.parametrize("mu", [-2, 0, 2])
def test_the_risk_is_exceeded_as_often_as_the_binomial_says(mu):
    count, _ = violations(shaped(10, mu, alpha=0.1), *model(20_000, 10), cases=2000)
    assert stats.binomtest(count, 1000, 0.0948).pvalue > 0.001


def test_with_costs_the_mean_cost_is_bounded_but_not_by_far():
    costs = np.linspace(0.1, 1, 10)
    count, mean_risk = violations(RCPS(0.05, costs=costs), *model(20_000, 10), cases=2000, costs=costs, draws=300)
    assert count <= 30
    assert 0.037 < mean_risk < 0.05


@given(models(classes=[3, 10]))
def test_with_costs_the_threshold_is_the_last_to_pass_in_sequence(data):
    (probabilities, labels), costs = data, np.linspace(1, 0.2, data[0].shape[1])
    own, floor = covered(probabilities, labels).astype(float), None
    for candidate in np.unique(own):
        if hoeffding_bentkus(costs[labels][own < candidate].sum(), len(own), 0.3) > 0.1:
            break
        floor = candidate
    assert RCPS(0.3, costs=costs).calibrate(probabilities, labels).threshold == -floor


@pytest.mark.parametrize(("mu", "expected"), [(2, [0.5, 0.1, 0.25, 0.15]), (-2, [0.5, 0.25, 0.1, 0.15])])
def test_shaped_scores_match_the_worked_values(mu, expected):
    matrix = [[0, 1, 0.2, 0.25], [1, 0, 0.9, 0.95], [0.2, 0.9, 0, 0.1], [0.25, 0.95, 0.1, 0]]
    scores = RCPSLD(mu=mu, dissimilarity=matrix).scores([[0.5, 0.25, 0.15, 0.1]])
    assert -scores[0] == pytest.approx(expected, abs=1e-6)


def assert_equals_the_plain_definition(data, mu, tied_distances):
    (probabilities, labels), matrix = data, distances(data[0].shape[1])
    matrix = np.sign(matrix) + (matrix > 2) if tied_distances else matrix
    method = RCPSLD(0.3, 0.1, mu, matrix)
    scores = method.scores(probabilities)
    np.testing.assert_allclose(-scores, [shaped_levels(row, matrix, mu) for row in probabilities], rtol=1e-9)
    predictor = method.calibrate(probabilities, labels)
    assert np.array_equal(method.true_scores(probabilities, labels), covered(scores, labels))
    assert predictor.threshold == method.threshold(covered(scores, labels), labels)
    assert np.array_equal(predictor.predict(probabilities), scores <= predictor.threshold)


@settings(max_examples=100)
@given(models(classes=[2, 3, 12]), mus, st.booleans())
def test_shaped_sets_equal_the_plain_definition(data, mu, tied_distances):
    assert_equals_the_plain_definition(data, mu, tied_distances)


@pytest.mark.parametrize("shape", ["diffuse", "votes", "uniform"])
@pytest.mark.parametrize(("mu", "tied_distances"), [(-2, False), (2, False), (2, True)])
def test_long_shaped_sets_grown_in_several_blocks_equal_the_plain_definition(shape, mu, tied_distances, monkeypatch):
    monkeypatch.setattr(RCPSLD, "block_cells", 200)
    assert_equals_the_plain_definition(awkward_model(shape, 30, 40, 1, np.float32), mu, tied_distances)


@given(models(classes=[3, 12]), mus)
def test_shaped_sets_are_nested_and_start_from_the_top_class(data, mu):
    small, large = (shaped(data[0].shape[1], mu, alpha).calibrate(*data).predict(data[0]) for alpha in (0.4, 0.2))
    assert (small <= large).all()
    assert np.array_equal(covered(small, data[0].argmax(axis=1)), small.any(axis=1))


@given(models(classes=[2, 12]))
def test_without_a_penalty_or_without_distances_shaped_sets_are_rcps(data):
    classes = data[0].shape[1]
    plain = RCPS(0.2).calibrate(*data).predict(data[0])
    for method in (shaped(classes, 0), *(RCPSLD(0.2, 0.1, 3, d * (1 - np.eye(classes))) for d in (0, 1.2))):
        assert np.array_equal(method.calibrate(*data).predict(data[0]), plain)


@pytest.mark.parametrize("mu", [-2, 2])
def test_neither_the_unit_of_distance_nor_its_zero_changes_a_set(mu):
    (probabilities, labels), (new, _) = model(500, 12), model(500, 12, seed=1)
    matrices = distances(12), 37.3 * distances(12), distances(12) + 5 * (1 - np.eye(12))
    a, b, c = (RCPSLD(mu=mu, dissimilarity=each).calibrate(probabilities, labels).predict(new) for each in matrices)
    assert np.array_equal(a, b)
    assert np.array_equal(a, c)


@given(models(classes=[3, 12]), mus)
def test_at_one_threshold_shaped_sets_have_the_sizes_of_rcps(data, mu):
    predictor = shaped(data[0].shape[1], mu).calibrate(*data)
    sizes = (data[0].astype(float) >= -predictor.threshold).sum(axis=1)
    assert np.array_equal(predictor.predict(data[0]).sum(axis=1), sizes)


def test_shaping_is_measured_against_equally_long_top_lists():
    probabilities = [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.9, 0.1, 0]]
    found = measure_shaping([[1, 0, 1], [0, 1, 1], [0, 0, 1]], probabilities, [[0, 5, 1], [5, 0, 3], [1, 3, 0]])
    assert (found.several, found.changed, found.shift) == (2 / 3, 0.5, -2)


def test_sets_get_more_alike_as_mu_rises():
    rng, cluster = np.random.default_rng(0), np.arange(30) // 5
    matrix = np.where(cluster[:, None] == cluster, 0.2, 1) * (1 - np.eye(30))
    logits = 2 * rng.standard_normal((4000, 30)) + 3 * rng.standard_normal((4000, 6))[:, cluster]
    probabilities, labels = softmax(logits, axis=1), (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    predictors = [
        RCPSLD(mu=mu, dissimilarity=matrix).calibrate(probabilities[:2000], labels[:2000]) for mu in (-2, 0, 2)
    ]
    unlike, plain, alike = (set_dissimilarity(p.predict(probabilities[2000:]), matrix).mean() for p in predictors)
    assert unlike > plain + 0.01 > alike + 0.02


def test_a_sets_dissimilarity_is_its_widest_pair():
    sets = [[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]]
    assert set_dissimilarity(sets, [[0, 1, 5], [1, 0, 3], [5, 3, 0]]).tolist() == [0, 0, 1, 5]
