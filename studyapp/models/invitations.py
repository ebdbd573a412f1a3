"""Single-use links to a study."""

import secrets

from django.db import models

from studyapp.models.participants import Participant
from studyapp.models.studies import Study


def invitation_key() -> str:
    return secrets.token_hex(12)


class Invitation(models.Model):
    """It belongs to the study, so one that has been sent still works after a newer version is launched."""

    PARAMETER = "invitation"

    study = models.ForeignKey(Study, models.CASCADE, related_name="invitations")
    key = models.CharField(max_length=24, unique=True, default=invitation_key)
    used_by = models.OneToOneField(Participant, models.CASCADE, null=True, related_name="invitation")

    def __str__(self) -> str:
        return f"invitation {self.pk}"

    def get_absolute_url(self) -> str:
        return f"{self.study.get_absolute_url()}?{self.PARAMETER}={self.key}"
