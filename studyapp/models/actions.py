"""What came of a form in the admin, kept so that sending it again shows the same."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from studyapp.models.jobs import SILENCE


class AdminAction(models.Model):
    key = models.CharField(max_length=64, unique=True, help_text="A keyed hash of the form, as it was sent.")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    location = models.TextField(blank=True, help_text="The page that it led to. Blank until it has ended.")
    messages = models.JSONField(default=list, help_text="The level and the text of each.")
    heard_at = models.DateTimeField(default=timezone.now, help_text="Its last heartbeat, or when it ended.")

    def __str__(self) -> str:
        return f"action {self.pk}"

    @property
    def ended(self) -> bool:
        return bool(self.location)

    @property
    def abandoned(self) -> bool:
        """The server was stopped in the middle of it."""
        return not self.ended and self.heard_at < timezone.now() - SILENCE
