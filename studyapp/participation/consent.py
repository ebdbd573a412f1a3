"""The consent form that a page shows. A new version may be launched while somebody is still reading it."""

import hashlib
from typing import Any

from studyapp.design.languages import direction
from studyapp.participation.presentation import page_wording
from studyapp.participation.refusals import Refused
from studyapp.participation.served import ServedVersion


def consent_form(version: ServedVersion) -> dict[str, Any]:
    """All that the page needs in order to ask for consent to this version."""
    return {
        "consent_id": _consent_id(version),
        "title": version.protocol.title,
        "wording": page_wording(version.protocol.wording),
        "direction": direction(version.protocol.wording.language),
    }


def consent_check(version: ServedVersion, consent_id: str | None) -> None:
    """A program that shows no form names none, and is let in."""
    if consent_id not in (None, _consent_id(version)):
        detail = "The consent form has changed since it was read. Ask again, with the one in `form`."
        raise Refused("consent_changed", detail, form=consent_form(version))


def _consent_id(version: ServedVersion) -> str:
    wording = version.protocol.wording
    read = repr((version.protocol.title, wording.consent, wording.agree))
    return hashlib.sha256(read.encode()).hexdigest()[:16]
