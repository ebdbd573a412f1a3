"""The rows of an export, in the order of the codebook's columns."""

import csv
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from ml_core.writing import guard_cell
from studyapp.design.protocol import Group
from studyapp.design.questions import RATINGS, Response, SurveyQuestion, scale_scores
from studyapp.design.stored import protocol_of
from studyapp.models import Version
from studyapp.models.participants import pseudonym
from studyapp.models.sql import trials_to_export
from studyapp.reporting import codebook

# What is read of each `Participant`. Making model instances would take longer than writing their rows.
PERSON_FIELDS = (
    *("pk", "kind", "serial", "group_id", "status", "responses", "exclusion_reason", "started_at", "finished_at"),
    *("checks_failed", "flags", "platform", "person", "assignment", "code", "link_parameters", "place_freed"),
    "invitation__key",
)

_BIT = ("0", "1")
_RATING = {None: ""} | {rating: str(rating) for rating in range(1, 11)}
# `writerow` returns what `write` does, which here is the line itself.
_DISCARD = SimpleNamespace(write=str)


def line(*cells: object) -> str:
    """One row of CSV, in which text stays text."""
    return csv.writer(_DISCARD).writerow([guard_cell(cell) if isinstance(cell, str) else cell for cell in cells])


def _part(*cells: object) -> str:
    """Some neighbouring cells of a row."""
    return line(*cells, None).removesuffix(",\r\n")


def _further(*cells: object) -> str:
    """Any number of cells, each after a comma."""
    return f",{_part(*cells)}" if cells else ""


class _Asked(NamedTuple):
    """A question, or a scale, at one of a group's steps."""

    step: str
    name: str
    column: str  # of participants.csv
    cells: str  # block, condition and question, as surveys.csv has them


class _GroupQuestions:
    def __init__(self, group: Group) -> None:
        self.name = group.name
        self.asked = list(_asked_in(group))
        times = Counter(asked.column for asked in self.asked)
        self.asked_once = [asked for asked in self.asked if times[asked.column] == 1]
        self._with_scales: dict[str, list[SurveyQuestion]] = {
            str(number): list(step.questions)
            for number, step in group.question_steps.items()
            if any(question.scale for question in step.questions)
        }

    def scored(self, responses: dict[str, dict[str, Response]]) -> dict[str, dict[str, Response]]:
        """A person's responses by step, with the scores of the scales beside them."""
        if not self._with_scales:
            return responses
        return responses | {
            step: responses[step] | scale_scores(questions, responses[step])
            for step, questions in self._with_scales.items()
            if step in responses
        }


def _asked_in(group: Group) -> Iterator[_Asked]:
    for number, step in group.question_steps.items():
        scales = {}
        for question in step.questions:
            name, about = question.name, (question.block, question.condition)
            yield _Asked(str(number), name, name if name in RATINGS else f"survey_{name}", _part(*about, name))
            if question.scale:
                scales[question.scale] = about
        for name, about in scales.items():
            yield _Asked(str(number), name, f"scale_{name}", _part(*about, name))


class PersonRows:
    """participants.csv and surveys.csv."""

    def __init__(self, version: Version, *, simulated: bool, platform_ids: bool) -> None:
        protocol = protocol_of(version)
        self.columns = codebook.participant_columns(protocol, platform_ids=platform_ids)
        self._version, self._simulated = version.number, _BIT[simulated]
        self._groups = {row.pk: _GroupQuestions(protocol.groups[row.position]) for row in version.groups.all()}

    def participant(self, person: Any) -> str:
        group = self._groups[person.group_id]
        given = group.scored(person.responses)
        cells = {
            "participant": pseudonym(person.kind, self._version, person.serial),
            "condition": group.name,
            "group": group.name,
            "version": self._version,
            "status": person.status,
            "excluded": int(bool(person.exclusion_reason)),
            "exclusion_reason": person.exclusion_reason,
            "simulated": self._simulated,
            "seconds": person.finished_at and (person.finished_at - person.started_at).total_seconds(),
            "checks_failed": person.checks_failed,
            "flags": "|".join(person.flags),
            "platform": person.platform,
            "platform_id": person.person,
            "assignment": person.assignment,
            "code": person.code,
            "invitation": person.invitation__key,
            "place_freed": person.place_freed,
            **{f"link_{name}": value for name, value in person.link_parameters.items()},
            **{asked.column: given[asked.step].get(asked.name) for asked in group.asked_once if asked.step in given},
        }
        return line(*map(cells.get, self.columns))

    def surveys(self, person: Any) -> Iterator[str]:
        group = self._groups[person.group_id]
        who, given = pseudonym(person.kind, self._version, person.serial), group.scored(person.responses)
        for asked in group.asked:
            if asked.step in given:
                yield f"{who},{asked.cells},{_part(given[asked.step].get(asked.name))}\r\n"


class _ItemCells(NamedTuple):
    identity: str  # item and label
    facts: dict[str, str]  # by model: difficulty, deferred_by, model_label and entropy
    answer_in: dict[str, str]  # by answer
    columns: str  # the researcher's own


class _ConditionCells(NamedTuple):
    """A condition in one block."""

    name: str
    block_and_factors: str
    model: str
    is_on_request: bool


class TrialRows:
    """trials.csv. Most of a row depends only on its item or its condition, so those parts are turned into CSV once."""

    def __init__(self, version: Version, *, simulated: bool) -> None:
        protocol = protocol_of(version)
        self.columns = codebook.trial_columns(protocol)
        self._version, self._protocol, self._simulated = version, protocol, _BIT[simulated]
        self._labels = {label: _part(label) for label in protocol.task.labels}
        self._questions = list(codebook.trial_questions(protocol))
        self._names = [condition.name for condition in protocol.conditions]
        factors = codebook.factor_names(protocol)
        self._conditions = {
            f"{block.name}|{condition.name}": _ConditionCells(
                _part(condition.name),
                _further(block.name, *map(condition.factors.get, factors)),
                condition.model,
                condition.timing == "on-request",
            )
            for block in protocol.blocks
            for condition in protocol.conditions
        }
        self._items: dict[int, _ItemCells] = {}

    def of(self, people: Sequence[Any]) -> Iterator[str]:
        who = {person.pk: pseudonym(person.kind, self._version.number, person.serial) for person in people}
        labels, no_responses = self._labels, "," * len(self._questions)
        rows = trials_to_export(who)
        self._read_items({row[4] for row in rows} - self._items.keys())
        for (
            person, number, block_and_condition, practice, item_id,
            advice, deferred, advised,
            answer, correct, confidence, utility, responses, ms, shown_ms,
            first_answer, first_confidence, first_ms,
            focus_losses, repeated,
        ) in rows:  # fmt: skip
            identity, facts, answer_in, item_columns = self._items[item_id]
            name, block_and_factors, model, is_on_request = self._conditions[block_and_condition]
            shown = _advice(advice) if advised else ""
            first = f"{labels[first_answer]},{_RATING[first_confidence]},{first_ms}" if first_answer else ",,"
            requested = _BIT[advised] if is_on_request else ""
            further = _further(*map(json.loads(responses).get, self._questions)) if responses else no_responses
            yield (
                f"{who[person]},{name},{number},{_BIT[practice]},{identity},{labels[answer]},{_BIT[correct]},"
                f"{shown},{_BIT[deferred]},{_RATING[confidence]},{_RATING[utility]},{ms},"
                f"{facts[model]},{answer_in.get(answer, '')},{first},{requested},"
                f"{focus_losses},{_BIT[repeated]},{self._simulated},{'' if shown_ms is None else shown_ms}"
                f"{item_columns}{block_and_factors}{further}\r\n"
            )

    def _read_items(self, ids: set[int]) -> None:
        fields = ["pk", "name", "label", "difficult", "model_labels", "entropy", "advice", "columns"]
        for item in self._version.items.filter(pk__in=ids).values_list(*fields, named=True):
            deferred_by = "|".join(name for name in self._names if item.advice[name] is None)
            advisers: dict[str, list[str]] = {}
            for name in self._names:  # in the design's order, which PostgreSQL's JSON does not keep
                for label in item.advice[name] or []:
                    advisers.setdefault(label, []).append(name)
            difficulty = "difficult" if item.difficult else "easy"
            self._items[item.pk] = _ItemCells(
                _part(item.name, item.label),
                {
                    model: _part(difficulty, deferred_by, label, item.entropy)
                    for model, label in item.model_labels.items()
                },
                {label: _joined(*names) for label, names in advisers.items()},
                _further(*(item.columns[name] for name in self._protocol.item_columns)),
            )


@lru_cache(maxsize=50_000)
def _advice(stored: str) -> str:
    return _part("|".join(json.loads(stored)))


@lru_cache(maxsize=1000)
def _joined(*conditions: str) -> str:
    return _part("|".join(conditions))
