"""A form that is sent twice, as by a double click or a reload, is carried out once and shows one result.

Django masks the CSRF token afresh each time that it draws a page. The same token with the same values is therefore the
same form, and no template has to take part.
"""

import json
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial, wraps
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.crypto import salted_hmac

from studyapp.admin.base import OwnedAdmin, page_url, researcher
from studyapp.models import AdminAction
from studyapp.processes.upkeep import BEAT_SECONDS, repeating

View = Callable[..., HttpResponseBase]

# A repeat that waits holds one of the server's threads, so after this it goes on waiting in the browser.
PATIENCE_SECONDS = 3
POLL_SECONDS = 0.05
KEPT_FOR = timedelta(days=1)


def once(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        act = partial(view, request, *args, **kwargs)
        from_a_page = len(request.POST.get("csrfmiddlewaretoken", "")) == CSRF_TOKEN_LENGTH
        return _act_or_repeat(request, act) if from_a_page else act()

    return guarded


def _act_or_repeat(request: HttpRequest, act: View) -> HttpResponseBase:
    key = _form_key(request)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        action, is_first = AdminAction.objects.get_or_create(key=key, user=researcher(request))
        if is_first:
            return _carry_out(request, action, act)
        if action.ended:
            return _repeat(request, action)
        if action.abandoned:  # every service is safe to run again, and reports what it finds
            AdminAction.objects.filter(pk=action.pk, heard_at=action.heard_at).delete()
        elif time.monotonic() > deadline:
            return redirect(page_url(action))
        else:
            time.sleep(POLL_SECONDS)


def _form_key(request: HttpRequest) -> str:
    """Keyed, because a form may hold a password."""
    files = [(field, upload.name, upload.size) for field, uploads in request.FILES.lists() for upload in uploads]
    form = [researcher(request).pk, request.get_full_path(), sorted(request.POST.lists()), files]
    return salted_hmac(__name__, json.dumps(form), algorithm="sha256").hexdigest()


def _carry_out(request: HttpRequest, action: AdminAction, act: View) -> HttpResponseBase:
    # An earlier result may be out of date once the researcher has done something else: pause, open, and pause again.
    AdminAction.objects.filter(user=action.user).exclude(location="").delete()
    AdminAction.objects.filter(heard_at__lt=timezone.now() - KEPT_FOR).delete()
    unended = AdminAction.objects.filter(pk=action.pk, location="")

    def heartbeat() -> None:
        unended.update(heard_at=timezone.now())

    try:
        with repeating(heartbeat, seconds=BEAT_SECONDS) as beating:
            response = act()
        beating.join()
        if isinstance(response, HttpResponseRedirect):
            said = [(message.level, str(message)) for message in messages.get_messages(request)]
            unended.update(location=response.url, messages=said, heard_at=timezone.now())
            _say(request, said)
        return response
    finally:
        unended.delete()  # any other reply, such as the form with its errors, is simply made again


def _repeat(request: HttpRequest, action: AdminAction) -> HttpResponse:
    _say(request, action.messages)
    messages.info(request, f"This form was sent more than once. This is its result of {action.heard_at:%H:%M} UTC.")
    return HttpResponseRedirect(action.location)


def _say(request: HttpRequest, said: list[tuple[int, str]]) -> None:
    """In place of the messages that wait to be shown, which the first reply may have left in the browser."""
    list(messages.get_messages(request))
    for level, text in said:
        messages.add_message(request, level, text)


@admin.register(AdminAction)
class WaitingAdmin(OwnedAdmin):
    """The page on which a repeat waits for a slow action."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        return [path("<int:pk>/", self.admin_site.admin_view(self.wait), name="studyapp_adminaction_change")]

    def wait(self, request: HttpRequest, pk: int) -> HttpResponse:
        action = AdminAction.objects.filter(pk=pk, user=researcher(request)).first()
        if action and action.ended:
            return _repeat(request, action)
        response = self.render(request, "waiting", None, "Your form", action=action, opts=None)  # no list to link to
        if action and not action.abandoned:
            response["Refresh"] = "1"
        return response
