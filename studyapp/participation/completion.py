"""Finishing a study, and the way back to the recruiting platform."""

import secrets
from typing import Any

from django.utils import timezone

from studyapp.design.languages import money_text
from studyapp.design.protocol import SurveyQuestion
from studyapp.models import Participant, Payment
from studyapp.models.places import finishers_add
from studyapp.models.sql import select_rows
from studyapp.participation.dealing import MAIN
from studyapp.participation.frozen import Arm
from studyapp.participation.quality import Answered, checks_failed, quality_flags
from studyapp.participation.refusals import Refused
from studyapp.participation.requests import Finish, storable
from studyapp.participation.seats import Identity, seated
from studyapp.recruitment import RECRUITERS
from studyapp.recruitment.accounting.ledger import earnings_record

CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # nothing that reads as another character
CODE_LENGTH = 10
MAX_TEXT = 5000

_ANSWERED = """
    SELECT t.number, t.role, item.label, item.model_label, t.asked_label, f.label,
           CAST(f.ms AS BIGINT) + COALESCE(i.ms, 0), f.repeated OR COALESCE(i.repeated, FALSE)
    FROM studyapp_trial t
    JOIN studyapp_item item ON item.id = t.item_id
    LEFT JOIN studyapp_answer f ON f.trial_id = t.id AND f.stage = 'final'
    LEFT JOIN studyapp_answer i ON i.trial_id = t.id AND i.stage = 'initial'
    WHERE t.participant_id = %s
    ORDER BY t.number
"""


def participant_finish(identity: Identity, request: Finish) -> dict[str, Any]:
    """Release the code, once every answer is stored. Finishing again gives the same code and changes nothing."""
    with seated(identity) as seat:
        participant = Participant.objects.get(pk=seat.id)
        if participant.status != Participant.Status.FINISHED:
            seat.require_trials_open()
            _finish(participant, seat.arm, request)
        return ending(participant, seat.arm)


def ending(participant: Participant, arm: Arm) -> dict[str, Any]:
    recruiter, options = RECRUITERS.get(participant.platform), arm.version.design.recruitment
    reply = {"code": participant.code, **(recruiter.way_back(participant, options) if recruiter else {})}
    if options.bonus_per_correct and (bonus := participant.payments.filter(purpose=Payment.Purpose.BONUS).first()):
        reply["bonus"] = money_text(bonus.amount, options.currency, arm.version.design.wording.language)
    return reply


def _finish(participant: Participant, arm: Arm, request: Finish) -> None:
    trials = [Answered(*row) for row in select_rows(_ANSWERED, [participant.pk])]
    if missing := [trial.number for trial in trials if trial.label is None]:
        raise Refused("missing_answers", f"{len(missing)} trials are not answered yet.", missing=missing)

    now = timezone.now()
    flags = quality_flags(trials, arm.version.design, seconds=(now - participant.started_at).total_seconds())
    if request.automation:
        flags.add("automation")
    participant.survey = _survey(request.survey, arm)
    participant.flags = sorted(flags.union(participant.flags))
    participant.checks_failed = checks_failed(trials)
    participant.status, participant.finished_at = Participant.Status.FINISHED, now
    participant.code = _code(participant, arm)
    participant.save(update_fields=["survey", "flags", "checks_failed", "status", "finished_at", "code"])
    correct = sum(trial.role == MAIN and trial.label == trial.truth for trial in trials)
    earnings_record(participant, arm.version.design.recruitment, correct=correct)
    if participant.kind == Participant.Kind.PERSON:
        finishers_add(arm.condition_id, 1)


def _code(participant: Participant, arm: Arm) -> str:
    own = "".join(secrets.choice(CODE_ALPHABET) for _ in range(CODE_LENGTH))
    if participant.kind != Participant.Kind.PERSON:
        return f"PREVIEW-{own}"
    shared = RECRUITERS[participant.platform].codes(arm.version.id, arm.version.design.recruitment)
    return shared.get(Participant.Status.FINISHED, own)


def _survey(given: dict[str, Any], arm: Arm) -> dict[str, Any]:
    """The answers to the questions that were asked, and nothing else."""
    ratings = [SurveyQuestion(name=name, question=name) for name in arm.closing_ratings]
    return {
        question.name: _response(question, given.get(question.name))
        for question in [*ratings, *arm.version.design.survey]
    }


def _response(question: SurveyQuestion, value: Any) -> Any:
    if isinstance(value, str):
        value = storable(value)
    if value in (None, "") and not question.required:
        return None
    valid, wanted = {
        "scale": (type(value) is int and 1 <= value <= question.points, f"a whole number from 1 to {question.points}"),
        "choice": (value in question.choices, "one of its choices"),
        "text": (isinstance(value, str) and 0 < len(value) <= MAX_TEXT, f"a text of up to {MAX_TEXT} characters"),
    }[question.kind]
    if not valid:
        raise Refused("invalid", f"survey.{question.name} must be {wanted}.")
    return value
