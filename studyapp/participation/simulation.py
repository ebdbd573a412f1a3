"""Piloting a version with simulated participants. They test the pipeline, and are never evidence about people."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from ml_core.errors import InputError
from ml_core.seeds import stream
from ml_core.stats.human_answers import read_human_answers
from ml_core.stats.simulation import Pool, Responses, Shown, respond
from studyapp.building.datasets import dataset_open
from studyapp.building.hidden import participants_delete
from studyapp.jobs.running import Interrupted, Run
from studyapp.models import Answer, Job, Participant, Trial, Version
from studyapp.models.sql import insert_rows, timestamp
from studyapp.models.turns import write_in_turns
from studyapp.participation import dealing
from studyapp.participation.answers import ANSWER_COLUMNS, ratings_asked
from studyapp.participation.frozen import Arm, Frozen, frozen

TRIALS_PER_BATCH = 20_000  # drawn at once, from one random stream
TRIALS_PER_WRITE = 1_000
MAX_SIMULATED = 100_000
MAX_SIMULATED_TRIALS = 5_000_000  # about 700 MB of the database

Values = tuple[Any, ...]


class Simulated(NamedTuple):
    """One participant, ready to be written but for the ids that the database gives."""

    row: dict[str, Any]
    trials: list[Values]
    answers: list[list[Values]]  # for each trial


def check_pilot_size(version: Version, participants: int) -> None:
    each = version.trials_each
    most = min(MAX_SIMULATED, MAX_SIMULATED_TRIALS // each)
    if participants > most:
        raise InputError(
            f"A pilot has at most {MAX_SIMULATED:,} simulated participants and {MAX_SIMULATED_TRIALS:,} trials. "
            f"With {each:,} trials each, ask for {most:,} participants or fewer."
        )


def simulate_job(run: Run) -> None:
    """Replace the version's simulated participants with this many, spread evenly over its conditions.

    They are written a few at a time, and nothing uses them until all are there.
    """
    version, total = run.job.required_version(), run.job.arguments["participants"]
    check_pilot_size(version, total)
    study = frozen(version.pk)
    pool, advice = simulation_inputs(version)
    cards = dealing.cards_read(study)
    _pilot_begin(run, version)

    arms = list(study.arms.values())
    size = max(1, TRIALS_PER_BATCH // study.design.trials.count) * len(arms)
    per_write = max(1, TRIALS_PER_WRITE // version.trials_each)
    for first in range(0, total, size):
        for arm in arms:
            run.progress("Simulating participants", first / total)
            if serials := range(first + arm.position + 1, min(first + size, total) + 1, len(arms)):
                people = _simulate(arm, serials, pool, advice[arm.position], cards)
                write_in_turns(partial(_save, run), people, at_once=per_write)
    with transaction.atomic():
        Version.objects.filter(pk=version.pk).update(pilot_unfinished=False)
        run.complete({"participants": total})


def _pilot_begin(run: Run, version: Version) -> None:
    """Whatever was still writing or reading the earlier one is stopped."""
    with transaction.atomic():
        Version.objects.filter(pk=version.pk).update(pilot_unfinished=True)  # first, so that two pilots take turns
        run.hold_claim()
        others = Job.objects.filter(version=version, state=Job.State.RUNNING).exclude(pk=run.job.pk)
        others.filter(Q(kind="simulate") | Q(arguments__simulated=True)).fail(
            f"Another pilot of {version} (job {run.job.pk}) took the place of the one that this job was for."
        )
    earlier = list(version.participants.filter(kind=Participant.Kind.SIMULATED).values_list("pk", flat=True))
    if not run.claim.exists():  # then these may be the participants of a newer pilot
        raise Interrupted
    participants_delete(version, earlier, partial(run.progress, "Removing the earlier pilot"))


def simulation_inputs(version: Version) -> tuple[Pool, list[Shown]]:
    """The version's items in order of rank, and each condition's advice on them."""
    study = frozen(version.pk)
    items = pd.DataFrame(version.items.order_by("rank").values("name", "label", "model_label", "entropy", "advice"))
    human_answers = None
    if name := study.design.simulation.answers:
        with dataset_open(version.dataset) as sources:
            human_answers = read_human_answers(
                sources.read_as(study.design.data).file(name),
                sources.items,
                classes=study.labels,
                pool_ids=list(items.name),
            )
    labels, model_labels = (items[column].map(study.label_order).to_numpy() for column in ("label", "model_label"))
    pool = Pool(labels, items.entropy.to_numpy(), model_labels, len(study.labels), human_answers)
    return pool, [_shown(study, [advice[arm.position] for advice in items.advice]) for arm in study.arms.values()]


def _shown(study: Frozen, advice: list[list[str] | None]) -> Shown:
    sets = [[study.label_order[label] for label in labels or []] for labels in advice]
    return Shown.of(sets, [labels is None for labels in advice])


def _simulate(arm: Arm, serials: range, pool: Pool, shown: Shown, cards: dict[int, dealing.Card]) -> list[Simulated]:
    study = arm.version
    rng = stream(study.design.seed, "simulation", serials[0])
    lists = [dealing.list_draw(study, rng) for _ in serials]
    ranks = np.array([[rank for _, rank in drawn] for drawn in lists])
    responses = respond(study.design.simulation, pool, shown, ranks, rng, set_only=arm.condition.answer_from == "set")
    # The database has given nobody an id yet, so a trial names its person by position.
    dealt = [dealing.trials_deal(at, arm, drawn, cards, rng) for at, drawn in enumerate(lists)]
    answers = _answers(arm, chain.from_iterable(dealt), responses)
    return [
        Simulated(row, _trial_values(trials), list(islice(answers, len(trials))))
        for row, trials in zip(_people_rows(arm, serials, responses), dealt, strict=True)
    ]


def _save(run: Run, people: Sequence[Simulated]) -> None:
    run.hold_claim()
    insert_rows(Participant, list(people[0].row), (tuple(person.row.values()) for person in people))
    saved = Participant.objects.filter(key__in=[person.row["key"] for person in people])
    ids = list(saved.order_by("serial").values_list("pk", flat=True))

    trials = ((pk, *trial) for pk, person in zip(ids, people, strict=True) for trial in person.trials)
    insert_rows(Trial, dealing.Dealt._fields, trials)
    trial_ids = Trial.objects.filter(participant__in=ids).order_by("participant_id", "number").values_list("pk")

    by_trial = zip(trial_ids, chain.from_iterable(person.answers for person in people), strict=True)
    insert_rows(Answer, ANSWER_COLUMNS, (key + answer for key, answers in by_trial for answer in answers))


def _people_rows(arm: Arm, serials: range, responses: Responses) -> list[dict[str, Any]]:
    """What they share is prepared once, where `bulk_create` would do it for each of them."""
    now = timezone.now()
    alike = Participant(
        study_id=arm.version.study_id,
        version_id=arm.version.id,
        condition_id=arm.condition_id,
        kind=Participant.Kind.SIMULATED,
        status=Participant.Status.FINISHED,
        last_seen_at=now,
        finished_at=now,
    )
    fields = [field for field in Participant._meta.concrete_fields if not field.primary_key]
    shared = {field.attname: field.get_db_prep_save(getattr(alike, field.attname), connection) for field in fields}
    return [
        shared | {"key": secrets.token_hex(16), "serial": serial, "survey": survey, "started_at": timestamp(now - took)}
        for serial, survey, took in zip(serials, _surveys(arm, responses), _durations(responses), strict=True)
    ]


def _surveys(arm: Arm, responses: Responses) -> list[str]:
    ratings = {name: responses.overall(name).tolist() for name in arm.closing_ratings}
    return [json.dumps({name: given[at] for name, given in ratings.items()}) for at in range(len(responses.trust))]


def _durations(responses: Responses) -> list[timedelta]:
    return [timedelta(milliseconds=ms) for ms in responses.ms.sum(axis=1).tolist()]


def _trial_values(trials: list[dealing.Dealt]) -> list[Values]:
    """Simulated participants always see their advice."""
    return [
        (number, role, item, _stored(*advice), deferred, asked_label, True)
        for _, number, role, item, advice, deferred, asked_label, _ in trials
    ]


@lru_cache(maxsize=20_000)
def _stored(*advice: str) -> str:
    return json.dumps(advice)


def _answers(arm: Arm, trials: Iterable[dealing.Dealt], responses: Responses) -> Iterator[list[Values]]:
    labels, now, answers_first = arm.version.labels, timestamp(timezone.now()), arm.condition.timing == "after-answer"
    columns = [
        getattr(responses, name).ravel().tolist()
        for name in ("first", "final", "first_confidence", "confidence", "utility", "ms")
    ]
    for trial, first, final, first_confidence, confidence, utility, ms in zip(trials, *columns, strict=True):
        rated, utility_asked = ratings_asked(arm, trial.role, labels_shown=bool(trial.advice))
        answers: list[Values] = []
        if answers_first and trial.role != dealing.CHECK:
            answers.append(("initial", labels[first], first_confidence if rated else None, None, ms, 0, False, now))
        label = trial.asked_label or labels[final]
        ratings = confidence if rated else None, utility if utility_asked else None
        answers.append(("final", label, *ratings, ms, 0, False, now))
        yield answers
