"""Making a study on Prolific, as a draft whose price is checked before it can be published."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from django.db.models import Q

from studyapp.design.recruitment import Recruitment
from studyapp.design.stored import protocol_of
from studyapp.models import Participant, Posting, Submission, Version
from studyapp.recruitment.platforms.base import Declined, PlatformError, credential
from studyapp.recruitment.platforms.prolific_http import call, whole
from studyapp.recruitment.recruiters.base import RETURN_REASONS, Recruiter

CODE_TYPES: dict[str, str] = {
    Participant.Status.FINISHED: "COMPLETED",
    Participant.Status.SCREENED_OUT: "FAILED_ATTENTION_CHECK",
    Participant.Status.WITHDRAWN: "OTHER",
}


def draft_create(posting: Posting, recruiter: Recruiter, url: str) -> str:
    options = protocol_of(posting.campaign.version).recruitment
    draft = call("POST", "studies/", _study(posting, recruiter, url), needs=["id"])
    try:
        _check_currency(draft, options)
        _check_price(draft, options, recruiter, posting.places)
    except PlatformError as error:
        with suppress(PlatformError):
            call("DELETE", f"studies/{draft['id']}/")
        raise Declined(f"{error} Nothing was published.") from None
    return draft["id"]


def _study(posting: Posting, recruiter: Recruiter, url: str) -> dict[str, Any]:
    version = posting.campaign.version
    protocol = protocol_of(version)
    options = protocol.recruitment
    codes = recruiter.codes(version.pk, options)
    study = {
        "name": protocol.title,
        "internal_name": f"{version} ({posting.label})",
        "description": options.description,
        "external_study_url": url,
        "prolific_id_option": "url_parameters",
        "completion_codes": [
            {"code": codes[status], "code_type": kind, "actions": [_action(status)]}
            for status, kind in CODE_TYPES.items()
        ],
        "total_available_places": posting.places,
        "estimated_completion_time": options.minutes,
        "reward": _reward(options),
        "filters": _filters(version, options),
    }
    if project := credential("PROLIFIC_PROJECT_ID"):
        study["project"] = project
    return study


def _reward(options: Recruitment) -> int:
    return int(100 * (options.pay or 0))


def _action(status: str) -> dict[str, str]:
    """A code proves nothing, so none of them approves by itself."""
    if status in RETURN_REASONS:
        return {"action": "REQUEST_RETURN", "return_reason": RETURN_REASONS[status]}
    return {"action": "MANUALLY_REVIEW"}


def _filters(version: Version, options: Recruitment) -> list[dict[str, Any]]:
    study = "posting__campaign__version__study"
    related = Q(**{study: version.study_id}) | Q(**{f"{study}__name__in": options.exclude_studies})
    earlier = Submission.objects.filter(related, posting__campaign__version__protocol__recruitment__via="prolific")
    filters: list[dict[str, Any]] = []
    if studies := sorted(set(earlier.values_list("posting__remote_id", flat=True))):
        filters.append({"filter_id": "previous_studies_blocklist", "selected_values": studies})
    if lowest := options.min_approval_percent:
        filters.append({"filter_id": "approval_rate", "selected_range": {"lower": lowest, "upper": 100}})
    return filters


def _check_currency(draft: dict[str, Any], options: Recruitment) -> None:
    currency = (
        draft.get("presentment_currency_code")  # Prolific's own client prefers it
        or draft.get("currency_code")
        or call("GET", "users/me/", needs=["id"]).get("currency_code")
    )
    if not currency:
        raise Declined("Prolific did not say which currency this account pays in, so its price cannot be checked.")
    if currency != options.currency:
        raise Declined(f"This Prolific account pays in {currency}. Set recruitment.currency, and build again.")


def _check_price(draft: dict[str, Any], options: Recruitment, recruiter: Recruiter, places: int) -> None:
    hundredths = draft.get("total_cost")
    if not hundredths:  # a draft need not state its cost
        question = {"reward": _reward(options), "total_available_places": places}
        hundredths = call("POST", "study-cost-calculator/", question, needs=["total_cost"])["total_cost"]
    pay = options.pay or Decimal(0)
    quoted = whole(hundredths or 0)
    confirmed = places * (pay + recruiter.fee(options, pay))
    if quoted < places * pay:
        raise Declined(f"Prolific quotes {options.money(quoted)}, which is less than the pay, so its price is unknown.")
    if quoted > confirmed:
        raise Declined(
            f"Prolific would charge {options.money(quoted)}, more than the {options.money(confirmed)} expected. "
            "Raise recruitment.fee_percent, and build again."
        )
