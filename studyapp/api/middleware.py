"""What happens to a request before its view."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, get_resolver
from django.views.decorators.gzip import gzip_page

Handler = Callable[[HttpRequest], HttpResponse]

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "strict-origin"}
PAGE_FILES = f"{settings.STATIC_URL}studyapp/study"  # the participant's scripts and styles


def participant_requests(researchers: Handler) -> Handler:
    """The rest of the stack is for researchers. It sets cookies and forbids frames, and it takes time."""
    resolver = get_resolver("studyapp.api.urls")
    compressed = gzip_page(researchers)

    def handle(request: HttpRequest) -> HttpResponse:
        if request.path.startswith(PAGE_FILES):
            if tag := request.META.get("HTTP_IF_NONE_MATCH"):  # gzip makes it weak, which WhiteNoise never matches
                request.META["HTTP_IF_NONE_MATCH"] = tag.removeprefix("W/")
            return compressed(request)
        try:
            match = resolver.resolve(request.path_info)
        except Resolver404:
            match = None
        if match is None:
            return researchers(request)
        response = match.func(request, **match.kwargs)
        for name, value in HEADERS.items():
            response.setdefault(name, value)
        response["Content-Length"] = len(response.content)
        return response

    return handle
