"""Which version a link leads to: the launched one, or the one that a researcher's preview names."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlencode

from django.core import signing

from studyapp.models import Condition, Version
from studyapp.models.sql import select_rows
from studyapp.participation.frozen import Arm, Frozen, frozen
from studyapp.participation.refusals import Refused

PREVIEW_LIFETIME = timedelta(days=7)

_signer = signing.TimestampSigner(salt="setwise.preview")


@dataclass(frozen=True)
class Entrance:
    version: Frozen
    is_open: bool
    preview: Arm | None = None
    by_invitation: bool = False


def preview_url(condition: Condition) -> str:
    ticket = _signer.sign(f"{condition.version.key.hex}.{condition.position}")
    return f"{condition.version.study.get_absolute_url()}?{urlencode({'preview': ticket})}"


def entrance_find(study: str, query: Mapping[str, str]) -> Entrance:
    if "preview" in query:
        return _preview_entrance(study, query["preview"])
    rows = select_rows(
        "SELECT v.id, v.state, s.by_invitation FROM studyapp_study s LEFT JOIN studyapp_version v"
        " ON v.study_id = s.id AND v.state != 'draft' WHERE s.name = %s ORDER BY v.number DESC LIMIT 1",
        [study],
    )
    if not rows:
        raise Refused("unknown_study", "There is no study at this address.")
    version_id, state, by_invitation = rows[0]
    if version_id is None:
        raise Refused("closed", "This study has not been launched.")
    return Entrance(frozen(version_id), state == Version.State.OPEN, by_invitation=bool(by_invitation))


def _preview_entrance(study: str, ticket: str) -> Entrance:
    try:
        key, position = _signer.unsign(ticket, max_age=PREVIEW_LIFETIME).split(".")
        condition = Condition.objects.get(version__key=key, version__study__name=study, position=int(position))
    except (signing.BadSignature, Condition.DoesNotExist):
        raise Refused("bad_link", "This preview has expired. Open a new one from the admin.") from None
    version = frozen(condition.version_id)
    return Entrance(version, True, version.arms[condition.pk])
