"""The consent form that a page shows. A new version may be launched while somebody is still reading it."""

import hashlib
from typing import Any

from studyapp.design.languages import direction
from studyapp.participation.frozen import Frozen
from studyapp.participation.refusals import Refused


def consent_form(version: Frozen) -> dict[str, Any]:
    """All that the page needs in order to ask for consent to this version."""
    return {
        "consent_id": _consent_id(version),
        "title": version.design.title,
        "wording": version.wording,
        "direction": direction(version.design.wording.language),
    }


def consent_check(version: Frozen, consent_id: str | None) -> None:
    """A program that shows no form names none, and is let in."""
    if consent_id not in (None, _consent_id(version)):
        detail = "The consent form has changed since it was read. Ask again, with the one in `form`."
        raise Refused("consent_changed", detail, form=consent_form(version))


def _consent_id(version: Frozen) -> str:
    wording = version.design.wording
    read = repr((version.design.title, wording.consent, wording.agree))
    return hashlib.sha256(read.encode()).hexdigest()[:16]
