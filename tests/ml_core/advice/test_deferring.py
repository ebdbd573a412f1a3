from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import logit

from ml_core.advice import ExpertAnswers
from ml_core.advice.deferral_scores import Team, accuracy_by_class
from ml_core.advice.evidence import NO_ANSWERS
from tests.ml_core.advice.conditions import advice_of


def with_expert(evidence, accuracies, splits=("tuning", "calibration", "study")):
    """An expert who has these accuracies on the classes, and has answered these splits."""
    rng, changed = np.random.default_rng(0), {}
    for name, cases in evidence.splits:
        correct = (rng.random(len(cases)) < np.array(accuracies)[cases.labels]).astype(float)
        changed[name] = replace(cases, expert_correct=correct if name in splits else np.full(len(cases), np.nan))
    return replace(evidence, **changed)


KNOWS_INSECTS = [0.99, 0.99, 0.1, 0.1, 0.1, 0.1]


@pytest.mark.parametrize("accuracies", [KNOWS_INSECTS, KNOWS_INSECTS[::-1]])
def test_what_is_deferred_is_what_the_expert_knows(accuracies, evidence):
    evidence = with_expert(evidence, accuracies)
    advice = advice_of(evidence, "d-raps")
    assert evidence.study.expert_correct[advice.deferred].mean() > evidence.study.expert_correct.mean() + 0.2
    assert advice.deferred.mean() == pytest.approx(0.2, abs=0.03)
    assert (advice.settings["deferral_score"], advice.notes) == ("learned", ())


def test_deferral_is_learned_from_training_and_tuning_answers_alone(evidence):
    everywhere, on_tuning = (with_expert(evidence, KNOWS_INSECTS, *splits) for splits in ([], [["tuning"]]))
    deferred = advice_of(everywhere, "d-lac").deferred
    assert np.array_equal(advice_of(on_tuning, "d-lac").deferred, deferred)
    later_only = with_expert(evidence, KNOWS_INSECTS, ["calibration", "study"])
    assert advice_of(later_only, "d-lac").settings["deferral_score"] == "least_confident"
    on_training = replace(later_only, training=on_tuning.tuning.expert_answers)
    assert np.array_equal(advice_of(on_training, "d-lac").deferred, deferred)


def test_an_expert_who_is_equally_good_everywhere_gets_the_least_confident_items(evidence):
    advice, confidence = advice_of(evidence, "d-lac"), evidence.study.probabilities.max(axis=1)
    assert confidence[advice.deferred].max() < confidence[~advice.deferred].min()


def test_an_imported_estimate_of_the_expert_is_set_against_the_models_confidence(evidence):
    estimated = {name: replace(cases, expert_confidence=cases.probabilities[:, 0]) for name, cases in evidence.splits}
    deferred = advice_of(replace(evidence, **estimated), "d-lac").deferred
    lead = evidence.study.probabilities[:, 0] - evidence.study.probabilities.max(axis=1)
    assert lead[deferred].min() >= lead[~deferred].max()


def test_dual_risk_finds_where_an_uneven_expert_is_good(make_evidence):
    evidence = with_expert(make_evidence(spread=5), KNOWS_INSECTS)
    deferred = advice_of(evidence, "dual-risk").deferred
    assert deferred.mean() > 0.2
    assert evidence.study.expert_correct[deferred].mean() > 0.9


@pytest.mark.parametrize("kind", ["top1", "top-k"])
def test_top_labels_defer_the_same_items_as_sets_do(kind, evidence):
    advice, whole = advice_of(evidence, kind, deferral_rate=0.2), advice_of(evidence, kind)
    assert np.array_equal(advice.deferred, advice_of(evidence, "d-raps").deferred)
    assert np.array_equal(advice.sets, whole.sets & ~advice.deferred[:, None])


def test_accuracy_by_class_is_shrunk_as_a_random_effects_model_would():
    rng, labels = np.random.default_rng(0), np.arange(400) % 20
    correct = (rng.random(400) < np.linspace(0.3, 0.9, 20)[labels]).astype(float)
    fit = sm.MixedLM(correct, np.ones(400), labels).fit()
    expected = [fit.fe_params[0] + fit.random_effects[label].iloc[0] for label in range(20)]
    found = accuracy_by_class(ExpertAnswers(labels, correct), classes=21)
    assert found == pytest.approx([*expected, correct.mean()], abs=1e-3)


def test_an_overconfident_model_is_recalibrated_as_logistic_regression_would(evidence):
    sharpened = evidence.calibration.probabilities**2
    cases = replace(evidence.calibration, probabilities=sharpened / sharpened.sum(axis=1, keepdims=True))
    confidence = sm.add_constant(logit(cases.top1_probability.clip(max=1 - 1e-6)))
    expected = sm.Logit(cases.top1 == cases.labels, confidence).fit(disp=0).predict()
    assert Team.learn(cases, NO_ANSWERS).model_right(cases) == pytest.approx(expected, abs=0.003)
