"""A participant's token, and the lock on their row that every request of theirs takes first."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from django.core import signing
from django.utils import timezone

from studyapp.design.lifecycle import study_lock
from studyapp.models import Participant
from studyapp.models.sql import ON_SQLITE, select_rows, short_transaction, timestamp
from studyapp.participation.allocation import place_renew
from studyapp.participation.frozen import Arm, frozen
from studyapp.participation.readmission import readmit, refusal_for
from studyapp.participation.refusals import Refused

# Writing the time on every answer would double the pages that each commit has to flush.
LAST_SEEN_PRECISION = timedelta(seconds=10)

_GONE = "This token's participant no longer exists."
_signer = signing.Signer(salt="setwise.participant")


@dataclass(frozen=True)
class Identity:
    key: str
    proven: bool  # False for someone who came back with their platform id but not their secret

    @property
    def token(self) -> str:
        return _signer.sign(f"{self.key}.{int(self.proven)}")

    @classmethod
    def from_token(cls, token: str) -> "Identity":
        try:
            key, _, proven = _signer.unsign(token).partition(".")
        except signing.BadSignature:
            raise Refused("bad_token", "Send the token from enrolment as `Authorization: Bearer TOKEN`.") from None
        return cls(key, proven == "1")


@dataclass(frozen=True)
class Seat:
    id: int
    status: str
    cleared: bool
    arm: Arm

    def require_started(self) -> None:
        if self.status != Participant.Status.STARTED:
            raise Refused(self.status, f"This participant is {self.status}, so nothing more can be stored.")

    def require_trials_open(self) -> None:
        self.require_started()
        if not self.cleared:
            raise Refused("too_early", "The comprehension questions come before the trials.")


@contextmanager
def seated(identity: Identity) -> Iterator[Seat]:
    """A transaction in which no other request can change this participant. It commits when the block ends."""
    with short_transaction():
        seat, in_doubt = _seat_lock(identity)
        if not in_doubt:
            yield seat
            return
    with short_transaction():  # a new one, because the study's lock always comes before a participant's
        study_lock(seat.arm.version.study_id)
        seat, _ = _seat_lock(identity)
        participant = Participant.objects.get(pk=seat.id)
        if bar := readmit(participant):
            raise refusal_for(participant, bar)
        yield seat


def participant_id(identity: Identity) -> int:
    """Whether or not they may go on."""
    if found := Participant.objects.filter(key=identity.key).values_list("pk", flat=True).first():
        return found
    raise Refused("bad_token", _GONE)


def _seat_lock(identity: Identity) -> tuple[Seat, bool]:
    """Their seat, and whether it is in doubt that they may go on. Most requests cost this one query."""
    now = timezone.now()
    lock = "" if ON_SQLITE else " FOR UPDATE"
    rows = select_rows(
        "SELECT id, status, cleared, version_id, condition_id, place_freed, last_seen_at < %s,"
        " (SELECT v.final_at <= %s FROM studyapp_version v WHERE v.id = p.version_id)"
        f' FROM studyapp_participant p WHERE "key" = %s{lock}',
        [timestamp(now - LAST_SEEN_PRECISION), timestamp(now), identity.key],
    )
    if not rows:
        raise Refused("bad_token", _GONE)
    pk, status, cleared, version_id, condition_id, place_freed, stale, final = rows[0]
    version = frozen(version_id)
    seat = Seat(pk, status, bool(cleared), version.arms[condition_id])
    if place_freed or final:
        return seat, True
    lapsed = bool(stale) and not place_renew(version, pk)
    return seat, lapsed
