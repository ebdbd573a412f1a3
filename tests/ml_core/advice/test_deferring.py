from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import logit

from ml_core.advice import ExpertAnswers
from ml_core.advice.deferral_scores import Team, accuracy_by_class
from ml_core.advice.model_outputs import NO_ANSWERS
from tests.ml_core.advice.conditions import advice_of


def with_expert(model_outputs, accuracies, splits=("tuning", "calibration", "study")):
    """An expert who has these accuracies on the classes, and has answered these splits."""
    rng, changed = np.random.default_rng(0), {}
    for name, cases in model_outputs.splits:
        correct = (rng.random(len(cases)) < np.array(accuracies)[cases.labels]).astype(float)
        changed[name] = replace(cases, expert_correct=correct if name in splits else np.full(len(cases), np.nan))
    return replace(model_outputs, **changed)


KNOWS_INSECTS = [0.99, 0.99, 0.1, 0.1, 0.1, 0.1]


@pytest.mark.parametrize("accuracies", [KNOWS_INSECTS, KNOWS_INSECTS[::-1]])
def test_what_is_deferred_is_what_the_expert_knows(accuracies, model_outputs):
    model_outputs = with_expert(model_outputs, accuracies)
    advice = advice_of(model_outputs, "d-raps")
    assert model_outputs.study.expert_correct[advice.deferred].mean() > model_outputs.study.expert_correct.mean() + 0.2
    assert advice.deferred.mean() == pytest.approx(0.2, abs=0.03)
    assert (advice.settings["deferral_score"], advice.notes) == ("learned", ())


def test_deferral_is_learned_from_training_and_tuning_answers_alone(model_outputs):
    everywhere, on_tuning = (with_expert(model_outputs, KNOWS_INSECTS, *splits) for splits in ([], [["tuning"]]))
    deferred = advice_of(everywhere, "d-lac").deferred
    assert np.array_equal(advice_of(on_tuning, "d-lac").deferred, deferred)
    later_only = with_expert(model_outputs, KNOWS_INSECTS, ["calibration", "study"])
    assert advice_of(later_only, "d-lac").settings["deferral_score"] == "least_confident"
    on_training = replace(later_only, training=on_tuning.tuning.expert_answers)
    assert np.array_equal(advice_of(on_training, "d-lac").deferred, deferred)


def test_an_expert_who_is_equally_good_everywhere_gets_the_least_confident_items(model_outputs):
    advice, confidence = advice_of(model_outputs, "d-lac"), model_outputs.study.probabilities.max(axis=1)
    assert confidence[advice.deferred].max() < confidence[~advice.deferred].min()


def test_an_imported_estimate_of_the_expert_is_set_against_the_models_confidence(model_outputs):
    estimated = {
        name: replace(cases, expert_confidence=cases.probabilities[:, 0]) for name, cases in model_outputs.splits
    }
    deferred = advice_of(replace(model_outputs, **estimated), "d-lac").deferred
    lead = model_outputs.study.probabilities[:, 0] - model_outputs.study.probabilities.max(axis=1)
    assert lead[deferred].min() >= lead[~deferred].max()


def test_dual_risk_finds_where_an_uneven_expert_is_good(make_outputs):
    model_outputs = with_expert(make_outputs(spread=5), KNOWS_INSECTS)
    deferred = advice_of(model_outputs, "dual-risk").deferred
    assert deferred.mean() > 0.2
    assert model_outputs.study.expert_correct[deferred].mean() > 0.9


@pytest.mark.parametrize("kind", ["top1", "top-k"])
def test_top_labels_defer_the_same_items_as_sets_do(kind, model_outputs):
    advice, whole = advice_of(model_outputs, kind, deferral_rate=0.2), advice_of(model_outputs, kind)
    assert np.array_equal(advice.deferred, advice_of(model_outputs, "d-raps").deferred)
    assert np.array_equal(advice.sets, whole.sets & ~advice.deferred[:, None])


def test_accuracy_by_class_is_shrunk_as_a_random_effects_model_would():
    rng, labels = np.random.default_rng(0), np.arange(400) % 20
    correct = (rng.random(400) < np.linspace(0.3, 0.9, 20)[labels]).astype(float)
    fit = sm.MixedLM(correct, np.ones(400), labels).fit()
    expected = [fit.fe_params[0] + fit.random_effects[label].iloc[0] for label in range(20)]
    found = accuracy_by_class(ExpertAnswers(labels, correct), classes=21)
    assert found == pytest.approx([*expected, correct.mean()], abs=1e-3)


def test_an_overconfident_model_is_recalibrated_as_logistic_regression_would(model_outputs):
    sharpened = model_outputs.calibration.probabilities**2
    cases = replace(model_outputs.calibration, probabilities=sharpened / sharpened.sum(axis=1, keepdims=True))
    confidence = sm.add_constant(logit(cases.top1_probability.clip(max=1 - 1e-6)))
    expected = sm.Logit(cases.top1 == cases.labels, confidence).fit(disp=0).predict()
    assert Team.learn(cases, NO_ANSWERS).model_right(cases) == pytest.approx(expected, abs=0.003)
