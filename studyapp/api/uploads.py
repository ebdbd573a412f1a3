"""Who may send a large body, and where its files wait until a view has stored them."""

from contextlib import ExitStack
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler, TemporaryFileUploadHandler
from django.http import HttpRequest, HttpResponse
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from studyapp import storage
from studyapp.api.middleware import Handler


def upload_limit(researchers: Handler) -> Handler:
    """Refuse by the declared size. The web server asks with the headers alone, before it takes in a large body."""

    def handle(request: HttpRequest) -> HttpResponse:
        size = int(request.META.get("CONTENT_LENGTH") or 0)
        if size > settings.MAX_ANONYMOUS_BYTES and not _from_researcher(request):
            if request.path.startswith("/api/v1/"):
                return researchers(request)  # the API refuses in its own words, and without reading the body
            return _too_large("Log in before you upload.")
        if size > settings.MAX_UPLOAD_BYTES:
            return _too_large(
                f"An upload may hold {settings.MAX_UPLOAD_BYTES // 2**30} GB. For more, use `setwise build`."
            )
        if request.META.get("setwise.asking"):
            return HttpResponse(status=HTTPStatus.CONTINUE)
        return researchers(request)

    return handle


def _from_researcher(request: HttpRequest) -> bool:
    if not request.path.startswith("/api/v1/"):
        return request.user.is_staff
    try:
        known = TokenAuthentication().authenticate(Request(request))
    except AuthenticationFailed:
        return False
    return known is not None and known[0].is_staff


def _too_large(text: str) -> HttpResponse:
    return HttpResponse(text, status=HTTPStatus.REQUEST_ENTITY_TOO_LARGE, content_type="text/plain")


class ScratchUpload(UploadedFile):
    """A file in a scratch folder. Django's own temporary file would stay for good if the server were killed."""

    def __init__(self, name: str, content_type: str) -> None:
        self._cleanup = ExitStack()
        self._path = self._cleanup.enter_context(storage.scratch()) / "upload"
        super().__init__(self._cleanup.enter_context(self._path.open("w+b")), name, content_type)

    def temporary_file_path(self) -> str:
        """Django's storage moves a file that has this, where it can."""
        return str(self._path)

    def close(self) -> None:
        self._cleanup.close()


class ScratchUploadHandler(TemporaryFileUploadHandler):
    def new_file(self, field_name: str, file_name: str, content_type: str, *details: Any, **more: Any) -> None:
        FileUploadHandler.new_file(self, field_name, file_name, content_type, *details, **more)
        self.file = ScratchUpload(file_name, content_type)  # type: ignore[assignment]
