"""Simulated people going through a group's steps. They are given their trials exactly as real people are."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from django.utils import timezone

from ml_core.seeds import stream
from ml_core.stats.human_answers import read_human_answers
from ml_core.stats.simulation import Pool, Responses, Shown, Traits, respond_to_conditions
from studyapp.building.datasets import dataset_open
from studyapp.design.conditions import DEFAULT_MODEL
from studyapp.design.protocol import Block, QuestionsStep
from studyapp.design.questions import RATINGS
from studyapp.design.stored import design_of, protocol_of
from studyapp.design.tasks import LabelTask
from studyapp.models import Version, sql
from studyapp.participation.assignment import CHECK, Draw, trials_assign, trials_draw
from studyapp.participation.served import ServedGroup
from studyapp.participation.simulated_responses import invent_responses

UNSAVED = 0  # in place of an id that the database has yet to give

AnswerValues = tuple[Any, ...]  # a `NewAnswer` without its trial's id


@dataclass
class SimulatedPerson:
    serial: int
    trials: list[sql.AssignedTrial]
    answers: list[list[AnswerValues]] = field(default_factory=list)  # for each trial
    responses: dict[int, dict[str, Any]] = field(default_factory=dict)  # for each step of questions
    ms: int = 0


def simulation_inputs(version: Version) -> tuple[Pool, dict[str, Shown]]:
    """The version's items in order of rank, and each condition's advice on them."""
    design, task = design_of(version), protocol_of(version).task
    items = pd.DataFrame(version.items.order_by("rank").values("name", "label", "model_labels", "entropy", "advice"))
    human_answers = None
    if name := design.simulation.answers:
        with dataset_open(version.dataset) as sources:
            table = sources.read_as(design.data).file(name)
            human_answers = read_human_answers(table, sources.items, classes=task.labels, pool_ids=list(items.name))
    labels = items.label.map(task.positions).to_numpy()
    model_labels = np.array([task.positions[by_model[DEFAULT_MODEL]] for by_model in items.model_labels])
    pool = Pool(labels, items.entropy.to_numpy(), model_labels, len(task.labels), human_answers)
    return pool, {name: _shown([advice[name] for advice in items.advice], task.positions) for name in design.names}


def _shown(advice: list[list[str] | None], positions: dict[str, int]) -> Shown:
    sets = [[positions[label] for label in labels or []] for labels in advice]
    return Shown.of(sets, [labels is None for labels in advice])


class Simulator:
    def __init__(self, version: Version) -> None:
        self._protocol = protocol_of(version)
        self._behaviour = design_of(version).simulation
        self._pool, self._advice = simulation_inputs(version)
        self._items = sql.items_advice(version.pk)
        self._truths = dict(version.items.values_list("pk", "label"))
        conditions = self._protocol.conditions
        self._set_only = {condition.name for condition in conditions if condition.answer_from == "set"}
        self._answer_first = {condition.name for condition in conditions if condition.timing == "after-answer"}

    def people(self, group: ServedGroup, serials: Sequence[int]) -> list[SimulatedPerson]:
        rng = stream(self._protocol.seed, "simulation", serials[0])
        traits = Traits(len(serials), rng)
        draws = [trials_draw(group, rng) for _ in serials]
        by_step = {number: self._respond(number, draws, traits, rng) for number in group.plan.trial_steps}
        people = [
            SimulatedPerson(serial, trials_assign(UNSAVED, group, own, self._items, rng))
            for serial, own in zip(serials, draws, strict=True)
        ]
        for number, step in group.plan.trial_steps.items():
            self._answer_trials(people, self._protocol.block(step.block), by_step[number], traits, rng)
        for number, questions in group.plan.question_steps.items():
            _answer_questions(people, number, questions, by_step, traits, rng)
        return people

    def _respond(self, step: int, draws: list[list[Draw]], traits: Traits, rng: np.random.Generator) -> Responses:
        in_step = [[draw for draw in own if draw.step == step] for own in draws]
        ranks = np.array([[draw.rank for draw in own] for own in in_step])
        conditions = np.array([[draw.condition for draw in own] for own in in_step])
        return respond_to_conditions(
            self._behaviour, self._pool, self._advice, ranks, conditions, rng, set_only=self._set_only, traits=traits
        )

    def _answer_trials(
        self, people: list[SimulatedPerson], block: Block, given: Responses, traits: Traits, rng: np.random.Generator
    ) -> None:
        """Each person's next step of trials."""
        count = given.final.shape[1]
        further = {each.name: invent_responses(each, traits, rng, times=count) for each in block.questions}
        page = _Page(block, self._protocol.task, self._answer_first)
        columns = given.first, given.final, given.first_confidence, given.confidence, given.utility, given.ms
        by_person = np.stack(columns, axis=-1).tolist()
        for row, (person, ms) in enumerate(zip(people, given.ms.sum(axis=1).tolist(), strict=True)):
            trials = person.trials[len(person.answers) :][:count]
            responses = _as_json({name: values[row] for name, values in further.items()}) or [None] * count
            for trial, invented, stored in zip(trials, by_person[row], responses, strict=True):
                person.answers.append(page.answers(trial, self._truths[trial.item_id], invented, stored))
            person.ms += ms


class _Page:
    """Keeps what a block's page would send of a simulated person's invented answers and ratings."""

    def __init__(self, block: Block, task: LabelTask, answer_first: set[str]) -> None:
        self._task, self._answer_first = task, answer_first
        self._asked_first = block.ratings_asked(is_check=False, is_final=False, labels_shown=False)
        self._asked_finally = {
            shown: block.ratings_asked(is_check=False, is_final=True, labels_shown=shown) for shown in (False, True)
        }
        shown_ms, focus_losses, repeated = None, 0, False
        self._ending = shown_ms, focus_losses, repeated, sql.timestamp(timezone.now())

    def answers(
        self, trial: sql.AssignedTrial, truth: str, invented: list[int], responses: str | None
    ) -> list[AnswerValues]:
        first, final, first_confidence, confidence, utility, ms = invented
        if trial.role == CHECK:
            return [self._answer("final", trial.asked_label, trial.asked_label, ms)]
        labels, answers = self._task.labels, []
        if trial.condition in self._answer_first:
            rating = first_confidence if "confidence" in self._asked_first else None
            answers.append(self._answer("initial", labels[first], truth, ms, rating))
        asked = self._asked_finally[bool(trial.advice)]
        confidence_given = confidence if "confidence" in asked else None
        utility_given = utility if "utility" in asked else None
        answers.append(self._answer("final", labels[final], truth, ms, confidence_given, utility_given, responses))
        return answers

    def _answer(
        self,
        stage: str,
        label: str,
        truth: str,
        ms: int,
        confidence: int | None = None,
        utility: int | None = None,
        responses: str | None = None,
    ) -> AnswerValues:
        return stage, label, self._task.score(label, truth), confidence, utility, responses, ms, *self._ending


def _as_json(by_question: dict[str, list[Any]]) -> Sequence[str | None]:
    """One object for each trial, or none at all without questions."""
    by_trial = zip(*by_question.values(), strict=True)
    return [json.dumps(dict(zip(by_question, values, strict=True))) for values in by_trial]


def _answer_questions(
    people: list[SimulatedPerson],
    number: int,
    step: QuestionsStep,
    by_step: dict[int, Responses],
    traits: Traits,
    rng: np.random.Generator,
) -> None:
    for question in step.questions:
        if question.name in RATINGS:  # of the trials just before
            values = by_step[number - 1].overall(question.name).tolist()
        else:
            values = [once for (once,) in invent_responses(question, traits, rng)]
        for person, value in zip(people, values, strict=True):
            person.responses.setdefault(number, {})[question.name] = value
