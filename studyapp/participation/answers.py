"""Storing answers, and releasing advice that had to wait."""

import json
from typing import Any

from django.utils import timezone

from ml_core.errors import InputError
from studyapp.design.protocol import Block, Protocol
from studyapp.models import Answer, Trial, sql
from studyapp.participation.assignment import CHECK
from studyapp.participation.presentation import has_feedback, trial_shown
from studyapp.participation.refusals import Refused
from studyapp.participation.requests import GivenAnswer
from studyapp.participation.sessions import Identity, session_of

RELEASED = ("advice", "deferred", "confidences", "advice_parts", "asks")


def answers_save(identity: Identity, answers: list[GivenAnswer]) -> dict[str, Any]:
    """Store all of them or none. It returns only after the commit, and an answer already stored stays as it is."""
    with session_of(identity) as session:
        session.require_trials_open()
        protocol, numbers = session.group.version.protocol, {answer.number for answer in answers}
        trials = sql.trials_to_answer(session.participant_id, numbers)
        if strangers := numbers - trials.keys():
            raise Refused("invalid", f"This participant has no trial {min(strangers)}.")
        now = sql.timestamp(timezone.now())
        sql.answers_insert([_checked(answer, trials[answer.number], protocol, now) for answer in answers])
        for number in numbers:  # after the insert, since both showings may be in one batch
            _require_earlier_showings_answered(session.participant_id, number, protocol)
    reply: dict[str, Any] = {"saved": [answer.number for answer in answers]}
    finals = [trials[answer.number] for answer in answers if answer.stage == "final"]
    if due := [trial for trial in finals if has_feedback(trial.role, trial.block, protocol)]:
        reply["feedback"] = [{"number": trial.number, "label": trial.truth} for trial in due]
    return reply


def advice_release(identity: Identity, number: int) -> dict[str, Any]:
    with session_of(identity) as session:
        session.require_trials_open()
        protocol = session.group.version.protocol
        trial = next(iter(sql.trials_stored(session.participant_id, only=number)), None)
        if trial is None:
            raise Refused("invalid", f"This participant has no trial {number}.")
        if not trial.advised:
            _check_advice_is_due(session.participant_id, trial, protocol)
            Trial.objects.filter(pk=trial.id).update(advised=True)
    shown = trial_shown(trial._replace(advised=True), protocol)
    return {key: shown[key] for key in RELEASED if key in shown}


def _check_advice_is_due(participant_id: int, trial: sql.StoredTrial, protocol: Protocol) -> None:
    stages = set(Answer.objects.filter(trial_id=trial.id).values_list("stage", flat=True))
    if "final" in stages:
        raise Refused("too_late", f"Trial {trial.number} was answered without advice.")
    if protocol.condition(trial.condition).timing == "after-answer" and "initial" not in stages:
        raise Refused("too_early", f'Trial {trial.number} needs an answer with stage "initial" before its advice.')
    _require_earlier_showings_answered(participant_id, trial.number, protocol)


def _require_earlier_showings_answered(participant_id: int, number: int, protocol: Protocol) -> None:
    """Where an item comes twice, the second trial's advice or feedback must not help with the first."""
    if protocol.repeats_items:
        own = Trial.objects.filter(participant_id=participant_id)
        earlier = own.filter(item__in=own.filter(number=number).values("item"), number__lt=number)
        if unanswered := earlier.exclude(answers__stage="final").first():
            raise Refused("too_early", f"Trial {unanswered.number} needs its answer before trial {number}.")


def _checked(answer: GivenAnswer, trial: sql.TrialToAnswer, protocol: Protocol, now: Any) -> sql.NewAnswer:
    """A rating that was not asked for is dropped, so that it cannot reach the analysis."""
    condition, block = protocol.condition(trial.condition), protocol.block(trial.block)
    place, is_final, is_check = f"Trial {answer.number}", answer.stage == "final", trial.role == CHECK
    if not is_final and (is_check or condition.timing != "after-answer"):
        raise Refused("invalid", f"{place} takes no initial answer.")
    if is_final and not trial.advised and condition.timing != "on-request":
        first = "an initial answer, and then " if condition.timing == "after-answer" else ""
        raise Refused("too_early", f"{place} needs {first}its advice, before the final answer.")
    shown = json.loads(trial.advice) if is_final and trial.advised else []
    if not protocol.task.accepts(answer.label, within=shown if condition.answer_from == "set" else []):
        raise Refused("invalid", f"{place}: {answer.label[:100]!r} is not one of the labels on offer.")
    asked = block.ratings_asked(is_check=is_check, is_final=is_final, labels_shown=bool(shown))
    ratings = {name: getattr(answer, name) for name in asked}
    if unrated := [name for name, rating in ratings.items() if rating is None]:
        raise Refused("invalid", f"{place} needs a {unrated[0]} from 1 to 10.")
    return sql.NewAnswer(
        trial_id=trial.id,
        stage=answer.stage,
        value=answer.label,
        score=protocol.task.score(answer.label, trial.asked_label or trial.truth),
        confidence=ratings.get("confidence"),
        utility=ratings.get("utility"),
        responses=_responses(answer, block, is_check=is_check),
        ms=round(answer.ms),
        shown_ms=None if answer.shown_ms is None else round(answer.shown_ms),
        focus_losses=answer.focus_losses,
        repeated=answer.repeated,
        saved_at=now,
    )


def _responses(answer: GivenAnswer, block: Block, *, is_check: bool) -> str | None:
    questions = block.questions_asked(is_check=is_check, is_final=answer.stage == "final")
    try:
        responses = {question.name: question.checked(answer.responses.get(question.name)) for question in questions}
    except InputError as error:
        raise Refused("invalid", f"Trial {answer.number}: {error}") from None
    return json.dumps(responses) if responses else None
