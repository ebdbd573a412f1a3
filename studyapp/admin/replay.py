"""A participant's steps, each with what they were shown and what they answered."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from studyapp.design.protocol import AskedQuestion, QuestionsStep, Step
from studyapp.design.questions import Response
from studyapp.design.stored import protocol_of
from studyapp.models import Participant, Trial


@dataclass(frozen=True)
class ReplayedStep:
    plan: Step
    trials: list[Trial]
    stored_responses: dict[str, Any] | None

    @property
    def is_answered(self) -> bool:
        return self.stored_responses is not None

    @property
    def responses(self) -> list[tuple[AskedQuestion, Response]]:
        questions = self.plan.questions if isinstance(self.plan, QuestionsStep) else []
        given = self.stored_responses or {}
        return [(question, given.get(question.name)) for question in questions]


def replay(participant: Participant) -> list[ReplayedStep]:
    """Nothing is left to replay of someone who has withdrawn."""
    if participant.status == Participant.Status.WITHDRAWN:
        return []
    trials_by_step = defaultdict(list)
    for trial in participant.trials.order_by("number").select_related("item").prefetch_related("answers"):
        trials_by_step[trial.step].append(trial)
    group = protocol_of(participant.version).groups[participant.group.position]
    return [
        ReplayedStep(step, trials_by_step[number], participant.responses.get(str(number)))
        for number, step in enumerate(group.steps)
    ]
