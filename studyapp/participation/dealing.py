"""Dealing a participant their trials, and what of a trial their browser may see."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ml_core.item_lists import Seen
from studyapp.models import Trial
from studyapp.models.sql import insert_rows, select_rows
from studyapp.participation.frozen import Arm, Frozen

PRACTICE, MAIN, CHECK = Trial.Role.PRACTICE.value, Trial.Role.MAIN.value, Trial.Role.CHECK.value


class Dealt(NamedTuple):
    """A `Trial` that is not saved yet."""

    participant_id: int
    number: int
    role: str
    item_id: int
    advice: list[str]
    deferred: bool
    asked_label: str
    advised: bool


class Card(NamedTuple):
    """What dealing needs of an `Item`."""

    id: int
    advice: list[list[str] | None]


def list_draw(version: Frozen, rng: np.random.Generator) -> list[tuple[str, int]]:
    """The role and the item's rank of each trial, in order. Nobody sees an item, or a unit, twice."""
    trials, shared = version.design.trials, version.build["shared_list"]
    seen = Seen(version.units)
    seen.add_all(shared or [])
    main = rng.permutation(shared).tolist() if shared else version.candidates.draw(trials.count, seen, rng)
    spare = version.candidates.draw_spares(trials.practice + trials.attention_checks, len(main), seen, rng)
    drawn = [(MAIN, rank) for rank in main]
    for rank in spare[trials.practice :]:
        drawn.insert(int(rng.integers(1, len(drawn) + 1)), (CHECK, rank))
    return [(PRACTICE, rank) for rank in spare[: trials.practice]] + drawn


def cards_read(version: Frozen, ranks: list[int] | None = None) -> dict[int, Card]:
    """The items of these ranks, or all of them, by rank."""
    among = f' AND "rank" IN ({", ".join(map(str, ranks))})' if ranks else ""
    rows = select_rows(f'SELECT "rank", id, advice FROM studyapp_item WHERE version_id = %s{among}', [version.id])
    return {rank: Card(item_id, json.loads(advice)) for rank, item_id, advice in rows}


def trials_deal(
    participant_id: int, arm: Arm, drawn: list[tuple[str, int]], cards: Mapping[int, Card], rng: np.random.Generator
) -> list[Dealt]:
    labels, at_once = arm.version.labels, arm.condition.timing == "at-once"
    dealt = []
    for number, (role, rank) in enumerate(drawn, start=1):
        card = cards[rank]
        if role == CHECK:
            dealt.append(
                Dealt(participant_id, number, role, card.id, [], False, labels[rng.integers(len(labels))], True)
            )
        else:
            advice = card.advice[arm.position]
            dealt.append(
                Dealt(
                    participant_id, number, role, card.id, _ordered(advice or [], arm, rng), advice is None, "", at_once
                )
            )
    return dealt


def _ordered(advice: list[str], arm: Arm, rng: np.random.Generator) -> list[str]:
    match arm.condition.order:
        case "rank":
            return advice
        case "random":
            return [advice[at] for at in rng.permutation(len(advice))]
    return sorted(advice, key=arm.version.label_order.__getitem__)


def trials_save(trials: Iterable[Dealt]) -> None:
    insert_rows(Trial, Dealt._fields, (trial._replace(advice=json.dumps(trial.advice)) for trial in trials))  # type: ignore[arg-type]


def has_feedback(role: str, arm: Arm) -> bool:
    trials = arm.version.design.trials
    return (role == PRACTICE and trials.practice_feedback) or (role == MAIN and trials.feedback)


def trials_shown(participant_id: int, arm: Arm, *, only: int | None = None) -> list[dict[str, Any]]:
    """The trials as the browser gets them: with no true label, and no advice that is not yet due."""
    rows = select_rows(
        "SELECT t.number, t.role, i.stimulus, t.advice, t.deferred, t.asked_label, t.advised, i.probabilities"
        " FROM studyapp_trial t JOIN studyapp_item i ON i.id = t.item_id"
        " WHERE t.participant_id = %s AND t.number = COALESCE(%s, t.number) ORDER BY t.number",
        [participant_id, only],
    )
    trials = []
    for number, role, stimulus, advice, deferred, asked_label, advised, probabilities in rows:
        trial = {
            "number": number,
            "practice": role == PRACTICE,
            "stimulus": stimulus,
            "advice": json.loads(advice) if advised else [],
            "deferred": bool(deferred and advised),
            "advised": bool(advised),
            "feedback": has_feedback(role, arm),
        }
        if asked_label:
            trial["check"] = asked_label
        if arm.condition.show_confidence:
            of_label = json.loads(probabilities)
            trial["confidences"] = [round(of_label[label], 4) for label in trial["advice"]]
        trials.append(trial)
    return trials
