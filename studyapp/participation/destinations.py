"""Which version a link leads to: the launched one, or the one that a researcher's preview names."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlencode

from django.core import signing

from studyapp.models import Group, Version
from studyapp.models.sql import launched_version
from studyapp.participation.refusals import Refused
from studyapp.participation.served import ServedGroup, ServedVersion, served

PREVIEW_LIFETIME = timedelta(days=7)

_signer = signing.TimestampSigner(salt="setwise.preview")


@dataclass(frozen=True)
class Destination:
    version: ServedVersion
    is_open: bool
    preview: ServedGroup | None = None
    by_invitation: bool = False


def preview_url(group: Group) -> str:
    ticket = _signer.sign(f"{group.version.key.hex}.{group.position}")
    return f"{group.version.study.get_absolute_url()}?{urlencode({'preview': ticket})}"


def destination_find(study: str, query: Mapping[str, str]) -> Destination:
    if "preview" in query:
        return _preview_destination(study, query["preview"])
    launched = launched_version(study)
    if launched is None:
        raise Refused("unknown_study", "There is no study at this address.")
    if launched.id is None:
        raise Refused("closed", "This study has not been launched.")
    is_open = launched.state == Version.State.OPEN
    return Destination(served(launched.id), is_open, by_invitation=bool(launched.by_invitation))


def _preview_destination(study: str, ticket: str) -> Destination:
    try:
        key, position = _signer.unsign(ticket, max_age=PREVIEW_LIFETIME).split(".")
        group = Group.objects.get(version__key=key, version__study__name=study, position=int(position))
    except (signing.BadSignature, Group.DoesNotExist):
        raise Refused("bad_link", "This preview has expired. Open a new one from the admin.") from None
    version = served(group.version_id)
    return Destination(version, True, version.groups[group.pk])
