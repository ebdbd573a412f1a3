"""Who launched, excluded, paid or deleted what."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from studyapp.admin.base import OwnedAdmin, researcher
from studyapp.models import Study


@admin.register(LogEntry)
class LogAdmin(OwnedAdmin):
    list_display = ["action_time", "user", "about", "what"]
    list_display_links = None
    search_fields = ["object_repr", "change_message", "user__username"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        user = researcher(request)
        entries = LogEntry.objects.select_related("user")
        studies = [str(pk) for pk in Study.objects.visible_to(user).values_list("pk", flat=True)]
        about_mine = Q(content_type=ContentType.objects.get_for_model(Study), object_id__in=studies)
        return entries if user.is_superuser else entries.filter(about_mine | Q(user=user))

    def about(self, entry: LogEntry) -> str:
        return entry.object_repr

    def what(self, entry: LogEntry) -> str:
        return entry.get_change_message() or str(entry)
