"""The rows of an export, in the order of the codebook's columns."""

import csv
import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from ml_core.writing import guard_cell
from studyapp.models import Version
from studyapp.models.participants import pseudonym
from studyapp.models.sql import select_rows
from studyapp.reporting import codebook

# What is read of each `Participant`. Making model instances would take longer than writing their rows.
PERSON_FIELDS = (
    *("pk", "kind", "serial", "condition_id", "status", "survey", "exclusion_reason", "started_at", "finished_at"),
    *("checks_failed", "flags", "platform", "person", "assignment", "code", "link_parameters", "place_freed"),
)

_TRIALS = """
    SELECT t.participant_id, t.number, t.role = 'practice', t.item_id, t.advice, t.deferred, t.advised,
           f.label, f.confidence, f.utility, f.ms, i.label, i.confidence, i.ms,
           f.focus_losses + COALESCE(i.focus_losses, 0), f.repeated OR COALESCE(i.repeated, FALSE), f.shown_ms
    FROM studyapp_trial t
    JOIN studyapp_answer f ON f.trial_id = t.id AND f.stage = 'final'
    LEFT JOIN studyapp_answer i ON i.trial_id = t.id AND i.stage = 'initial'
    WHERE t.participant_id IN ({ids}) AND t.role != 'check'
    ORDER BY t.participant_id, t.number
"""
_BIT = ("0", "1")
_RATING = {None: ""} | {rating: str(rating) for rating in range(1, 11)}


def line(*cells: object) -> str:
    """One row of CSV, in which text stays text."""
    writer = csv.writer(SimpleNamespace(write=str))  # `writerow` returns what `write` does
    return writer.writerow([guard_cell(cell) if isinstance(cell, str) else cell for cell in cells])


def _part(*cells: object) -> str:
    """Some neighbouring cells of a row."""
    return line(*cells, None).removesuffix(",\r\n")


class _Item(NamedTuple):
    label: str
    identity: str  # the cells item and label
    facts: str  # difficulty, deferred_by, model_label and entropy
    answer_in: dict[str, str]  # by answer
    columns: str  # the researcher's own, each after a comma


class Rows:
    """Most of a trial's row depends only on its person or its item, so those parts are turned into CSV once."""

    def __init__(self, version: Version, *, simulated: bool, platform_ids: bool) -> None:
        design = version.design
        self.version, self.simulated, self.platform_ids = version, _BIT[simulated], platform_ids
        self.names = [condition["name"] for condition in design["conditions"]]
        self.conditions = {row.pk: design["conditions"][row.position] for row in version.conditions.all()}
        self.labels = {label: _part(label) for label in version.build["classes"]}
        overall = codebook.OVERALL_RATINGS if design["trials"]["ratings"] == "end" else {}
        self.questions = [*overall, *(question["name"] for question in design["survey"])]
        self.parameters = design["recruitment"].get("parameters", [])
        self.participant_columns = (
            codebook.PARTICIPANTS
            | overall
            | {f"survey_{question['name']}": question["question"] for question in design["survey"]}
            | codebook.PLACE
            | {f"link_{name}": f"The parameter {name} of the link that they came by." for name in self.parameters}
            | (codebook.IDENTIFYING if platform_ids else {})
        )
        self.item_columns: list[str] = version.build.get("item_columns", [])
        self.trial_columns = codebook.TRIALS | {
            f"item_{name}": f"The item's {name}, from the researcher's own files." for name in self.item_columns
        }
        self.items: dict[int, _Item] = {}

    def participant(self, person: Any) -> str:
        return line(
            *self._who(person),
            self.version.number,
            person.status,
            int(bool(person.exclusion_reason)),
            person.survey.get("trust"),
            person.exclusion_reason,
            self.simulated,
            person.finished_at and (person.finished_at - person.started_at).total_seconds(),
            person.checks_failed,
            "|".join(person.flags),
            *(person.survey.get(name) for name in self.questions),
            person.place_freed,
            *(person.link_parameters.get(name) for name in self.parameters),
            *([person.platform, person.person, person.assignment, person.code] if self.platform_ids else []),
        )

    def trials(self, people: Sequence[Any]) -> Iterator[str]:
        who = {person.pk: _part(*self._who(person)) for person in people}
        on_request = {person.pk for person in people if self.conditions[person.condition_id]["timing"] == "on-request"}
        rows = select_rows(_TRIALS.format(ids=", ".join(map(str, who))), [])
        self._read_items({row[3] for row in rows} - self.items.keys())
        for (
            person, number, practice, item_id, advice, deferred, advised,
            answer, confidence, utility, ms, first_answer, first_confidence, first_ms, focus_losses, repeated,
            shown_ms,
        ) in rows:  # fmt: skip
            label, identity, facts, answer_in, columns = self.items[item_id]
            first = f"{self.labels[first_answer]},{_RATING[first_confidence]},{first_ms}" if first_answer else ",,"
            yield (
                f"{who[person]},{number},{_BIT[practice]},{identity},{self.labels[answer]},{_BIT[answer == label]},"
                f"{_advice(advice) if advised else ''},{_BIT[deferred]},{_RATING[confidence]},{_RATING[utility]},{ms},"
                f"{facts},{answer_in.get(answer, '')},{first},{_BIT[advised] if person in on_request else ''},"
                f"{focus_losses},{_BIT[repeated]},{self.simulated},{'' if shown_ms is None else shown_ms}"
                f"{columns}\r\n"
            )

    def _who(self, person: Any) -> tuple[str, str]:
        return pseudonym(person.kind, self.version.number, person.serial), self.conditions[person.condition_id]["name"]

    def _read_items(self, ids: set[int]) -> None:
        fields = ["pk", "name", "label", "difficult", "model_label", "entropy", "advice", "columns"]
        for item in self.version.items.filter(pk__in=ids).values_list(*fields, named=True):
            advice = dict(zip(self.names, item.advice, strict=True))
            deferred_by = "|".join(name for name, labels in advice.items() if labels is None)
            advisers: dict[str, list[str]] = {}
            for name, labels in advice.items():
                for label in labels or []:
                    advisers.setdefault(label, []).append(name)
            self.items[item.pk] = _Item(
                item.label,
                _part(item.name, item.label),
                _part("difficult" if item.difficult else "easy", deferred_by, item.model_label, item.entropy),
                {label: _joined(*names) for label, names in advisers.items()},
                "".join(f",{_part(item.columns[name])}" for name in self.item_columns),
            )


@lru_cache(maxsize=50_000)
def _advice(stored: str) -> str:
    return _part("|".join(json.loads(stored)))


@lru_cache(maxsize=1000)
def _joined(*conditions: str) -> str:
    return _part("|".join(conditions))
