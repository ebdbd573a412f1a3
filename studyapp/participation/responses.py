"""Storing the answers to a step of questions."""

from typing import Any

from ml_core.errors import InputError
from studyapp.design.protocol import Group
from studyapp.models import Participant, Trial
from studyapp.participation.refusals import Refused
from studyapp.participation.requests import Responses
from studyapp.participation.sessions import Identity, session_of


def responses_save(identity: Identity, request: Responses) -> dict[str, Any]:
    with session_of(identity) as session:
        session.require_started()
        if request.step not in session.group.plan.question_steps:
            raise Refused("invalid", f"Step {request.step} of this participant has no questions.")
        earlier = Trial.objects.filter(participant_id=session.participant_id, step__lt=request.step)
        if unanswered := earlier.exclude(answers__stage="final").order_by("number").first():
            raise Refused("missing_answers", f"Trial {unanswered.number} comes before these questions.")
        participant = Participant.objects.only("responses").get(pk=session.participant_id)
        responses_add(participant, session.group.plan, request.step, request.responses)
        participant.save(update_fields=["responses"])
    return {"saved": request.step}


def responses_add(participant: Participant, group: Group, step: int, given: dict[str, Any]) -> None:
    """The answers to the step's questions, and nothing else. Those that were stored first stand."""
    if str(step) in participant.responses:
        return
    try:
        checked = {each.name: each.checked(given.get(each.name)) for each in group.question_steps[step].questions}
    except InputError as error:
        raise Refused("invalid", f"survey.{error}") from None
    participant.responses[str(step)] = checked
