"""Who holds a place in each condition, and which condition a newcomer gets."""

from datetime import datetime, timedelta

import numpy as np
from django.utils import timezone

from studyapp.models import Condition
from studyapp.models.sql import select_rows, timestamp, update_rows
from studyapp.participation.frozen import Arm, Frozen
from studyapp.participation.refusals import Refused

# A place that is taken and never used, as by a script that only enrols, comes free sooner than an idle one.
UNBEGUN_HOLD = timedelta(minutes=5)


_HOLDS_PLACE = "last_seen_at > %s AND (last_seen_at > started_at OR started_at > %s)"


def places_taken(version: Frozen) -> dict[int, int]:
    """By condition id: people who finished, and those who were heard from lately. An idle place is free again."""
    return dict(
        select_rows(
            "SELECT c.id, c.finished + (SELECT COUNT(*) FROM studyapp_participant p WHERE p.condition_id = c.id"
            f" AND p.kind = 'person' AND p.status = 'started' AND {_HOLDS_PLACE})"
            " FROM studyapp_condition c WHERE c.version_id = %s ORDER BY c.position",
            [*_hold_limits(version), version.id],
        )
    )


def place_renew(version: Frozen, participant_id: int) -> bool:
    """Note that they have been heard from. Returns False, having changed nothing, if their place has lapsed."""
    statement = f"UPDATE studyapp_participant SET last_seen_at = %s WHERE id = %s AND {_HOLDS_PLACE}"
    return bool(update_rows(statement, [timestamp(timezone.now()), participant_id, *_hold_limits(version)]))


def arms_with_room(version: Frozen, *, invited: bool) -> dict[int, int]:
    """The places taken in each condition that can take someone more.

    A platform hands a returned place on before we hear of it, so only finishers keep out those whom it has invited.
    """
    taken, wanted = places_taken(version), version.design.recruitment.per_condition
    if invited:
        short = Condition.objects.filter(version_id=version.id, finished__lt=wanted).values_list("pk", flat=True)
        return {condition_id: taken[condition_id] for condition_id in short}
    return {condition_id: count for condition_id, count in taken.items() if count < wanted}


def open_arms(version: Frozen, *, invited: bool = False) -> list[Arm]:
    """The emptiest conditions, or none if every place is taken."""
    taken = arms_with_room(version, invited=invited)
    fewest = min(taken.values(), default=0)
    return [version.arms[condition_id] for condition_id, count in taken.items() if count == fewest]


def arm_allocate(version: Frozen, rng: np.random.Generator, *, invited: bool) -> Arm:
    """One of the emptiest conditions, at random. The caller holds the study's lock."""
    if not (arms := open_arms(version, invited=invited)):
        raise Refused("full", "This study has all the participants that it needs.")
    return arms[rng.integers(len(arms))]


def _idle_since(version: Frozen) -> datetime:
    return timezone.now() - timedelta(minutes=version.design.recruitment.idle_minutes)


def _hold_limits(version: Frozen) -> list[object]:
    return [timestamp(_idle_since(version)), timestamp(timezone.now() - UNBEGUN_HOLD)]
