"""The study's page and its images: all that is served without a login."""

import mimetypes
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from studyapp.design.wording import Wording
from studyapp.participation.consent import consent_form
from studyapp.participation.destinations import destination_find
from studyapp.participation.enrolment import turned_away
from studyapp.participation.presentation import page_wording
from studyapp.participation.refusals import Refused
from studyapp.participation.requests import Enrolment
from studyapp.recruitment import recruiter_for
from studyapp.recruitment.recruiters import mturk

# There is no frame-ancestors: recruiting platforms show this page in a frame.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    f"base-uri 'none'; form-action {mturk.LIVE} {mturk.SANDBOX}"
)
# Named in the page, so that a slow connection fetches them together instead of one import after another.
_STATIC = settings.ASSETS / "static"
MODULES = sorted(path.relative_to(_STATIC).as_posix() for path in (_STATIC / "studyapp/study").rglob("*.js"))


@require_safe
def study_page(request: HttpRequest, name: str) -> HttpResponse:
    """Opening it records nothing."""
    query = request.GET.dict()
    page: dict[str, Any] = {"study": name, "preview": "preview" in query}
    try:
        destination = destination_find(name, query)
    except Refused as refusal:
        status = 404 if refusal.reason == "unknown_study" else 200
        page |= {
            "title": "Study",
            "wording": page_wording(Wording()),
            "direction": "ltr",
            "turned_away": "bad_link" if status == 404 else refusal.reason,
        }
    else:
        status = 200
        page |= {
            **consent_form(destination.version),
            "browsing": recruiter_for(destination.version.protocol.recruitment.via, query).is_browsing(query),
            "turned_away": turned_away(destination, Enrolment.model_construct(study=name, arrival=query)),
        }
    html = render_to_string("studyapp/study.html", {"page": page, "modules": MODULES})
    return HttpResponse(html, status=status, headers={"Content-Security-Policy": POLICY})


@require_safe
def stimulus(request: HttpRequest, name: str) -> HttpResponse:
    try:
        with default_storage.open(name) as file:
            content = file.read()
    except FileNotFoundError:
        raise Http404 from None
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return HttpResponse(content, content_type=mimetypes.guess_type(name)[0], headers=headers)
