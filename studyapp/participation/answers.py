"""Storing answers, and releasing advice that had to wait. The hot path, so it is plain SQL."""

import json
from typing import Any, NamedTuple

from django.utils import timezone

from studyapp.models import Answer, Trial
from studyapp.models.sql import insert_rows, select_rows, timestamp
from studyapp.participation.dealing import CHECK, has_feedback, trials_shown
from studyapp.participation.frozen import Arm
from studyapp.participation.refusals import Refused
from studyapp.participation.requests import GivenAnswer
from studyapp.participation.seats import Identity, Seat, seated

ANSWER_COLUMNS = ["trial_id", "stage", "label", "confidence", "utility", "ms", "focus_losses", "repeated", "saved_at"]
_COLUMNS_FROM_A_PAGE = ["shown_ms", *ANSWER_COLUMNS]  # a simulated participant is shown nothing


class _Trial(NamedTuple):
    number: int
    id: int
    role: str
    advice: str
    advised: bool
    truth: str


def answers_save(identity: Identity, answers: list[GivenAnswer]) -> dict[str, Any]:
    """Store all of them or none. It returns only after the commit, and an answer already stored stays as it is."""
    with seated(identity) as seat:
        seat.require_trials_open()
        trials = _trials(seat, {answer.number for answer in answers})
        now = timestamp(timezone.now())
        rows = [(*_checked(answer, trials[answer.number], seat.arm), now) for answer in answers]
        insert_rows(Answer, _COLUMNS_FROM_A_PAGE, rows, first_stands=True)
    reply: dict[str, Any] = {"saved": [answer.number for answer in answers]}
    finals = (trials[answer.number] for answer in answers if answer.stage == "final")
    if feedback := [{"number": t.number, "label": t.truth} for t in finals if has_feedback(t.role, seat.arm)]:
        reply["feedback"] = feedback
    return reply


def advice_release(identity: Identity, number: int) -> dict[str, Any]:
    with seated(identity) as seat:
        seat.require_trials_open()
        trial = _trials(seat, {number})[number]
        if not trial.advised:
            stages = set(Answer.objects.filter(trial_id=trial.id).values_list("stage", flat=True))
            if "final" in stages:
                raise Refused("too_late", f"Trial {number} was answered without advice.")
            if seat.arm.condition.timing == "after-answer" and "initial" not in stages:
                raise Refused("too_early", f'Trial {number} needs an answer with stage "initial" before its advice.')
            Trial.objects.filter(pk=trial.id).update(advised=True)
        (shown,) = trials_shown(seat.id, seat.arm, only=number)
    return {key: shown[key] for key in ("advice", "deferred", "confidences") if key in shown}


def ratings_asked(arm: Arm, role: str, *, labels_shown: bool) -> tuple[bool, bool]:
    """Whether a trial asks for confidence, and for utility."""
    rated = role != CHECK and arm.version.design.trials.ratings == "trial"
    return rated, rated and labels_shown


def _trials(seat: Seat, numbers: set[int]) -> dict[int, _Trial]:
    rows = select_rows(
        "SELECT t.number, t.id, t.role, t.advice, t.advised, i.label FROM studyapp_trial t"
        " JOIN studyapp_item i ON i.id = t.item_id WHERE t.participant_id = %s AND t.number BETWEEN %s AND %s",
        [seat.id, min(numbers, default=0), max(numbers, default=0)],
    )
    trials = {row[0]: _Trial(*row) for row in rows}
    if strangers := numbers - trials.keys():
        raise Refused("invalid", f"This participant has no trial {min(strangers)}.")
    return trials


def _checked(answer: GivenAnswer, trial: _Trial, arm: Arm) -> tuple[Any, ...]:
    """The answer's row. A rating that was not asked for is dropped, so that it cannot reach the analysis."""
    place, final = f"Trial {answer.number}", answer.stage == "final"
    two_stage = arm.condition.timing == "after-answer" and trial.role != CHECK
    if not final and not two_stage:
        raise Refused("invalid", f"{place} takes no initial answer.")
    if final and two_stage and not trial.advised:
        raise Refused("too_early", f"{place} needs an initial answer, and then its advice, before the final answer.")
    shown = json.loads(trial.advice) if final and trial.advised else []
    if answer.label not in (shown if shown and arm.condition.answer_from == "set" else arm.version.label_order):
        raise Refused("invalid", f"{place}: {answer.label[:100]!r} is not one of the labels on offer.")

    asks_confidence, asks_utility = ratings_asked(arm, trial.role, labels_shown=bool(shown))
    if asks_confidence and answer.confidence is None:
        raise Refused("invalid", f"{place} needs a confidence from 1 to 10.")
    if asks_utility and answer.utility is None:
        raise Refused("invalid", f"{place} needs a utility from 1 to 10.")
    ratings = answer.confidence if asks_confidence else None, answer.utility if asks_utility else None
    shown_ms = None if answer.shown_ms is None else round(answer.shown_ms)
    given = answer.stage, answer.label, *ratings, round(answer.ms), answer.focus_losses, answer.repeated
    return shown_ms, trial.id, *given
