"""The questions that check the instructions were understood."""

from typing import Any

from studyapp.models import Participant
from studyapp.participation.refusals import Refused
from studyapp.participation.requests import ComprehensionTry
from studyapp.participation.sessions import Identity, session_of

TRIES = 2


def comprehension_try(identity: Identity, request: ComprehensionTry) -> dict[str, Any]:
    """Tries are numbered, so that one sent twice is not two failures."""
    with session_of(identity) as session:
        questions = session.group.version.protocol.comprehension
        participant = Participant.objects.get(pk=session.participant_id)
        tries: list[list[int]] = participant.comprehension
        is_new = request.attempt > len(tries)
        if is_new:
            session.require_started()
            if session.cleared or request.attempt != len(tries) + 1 or len(request.choices) != len(questions):
                raise Refused("invalid", f"This is not try {len(tries) + 1} at {len(questions)} open questions.")
            tries.append(request.choices)
        wrong = [
            at
            for at, (question, choice) in enumerate(zip(questions, tries[request.attempt - 1], strict=True))
            if choice != question.choices.index(question.answer)
        ]
        if is_new:
            participant.cleared = not wrong
            if wrong and len(tries) == TRIES:
                participant.status = Participant.Status.SCREENED_OUT
            participant.save(update_fields=["comprehension", "cleared", "status"])
        return {"passed": participant.cleared, "wrong": wrong, "tries_left": TRIES - len(tries)}
