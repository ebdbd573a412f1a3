"""Release 0.1.0 kept no time of closing, so the upgrade stands for it."""

from datetime import timedelta
from typing import Any

from django.db import migrations
from django.utils import timezone


def set_final_times(apps: Any, _: object) -> None:
    """A closed version is final at once, unless someone is still under way in it."""
    now = timezone.now()
    for version in apps.get_model("studyapp", "Version").objects.filter(state="closed", final_at=None):
        idle = timedelta(minutes=version.design["recruitment"]["idle_minutes"])
        under_way = version.participants.filter(kind="person", status="started", last_seen_at__gt=now - idle)
        version.final_at = now + idle if under_way.exists() else now
        version.save(update_fields=["final_at"])


class Migration(migrations.Migration):
    dependencies = [("studyapp", "0006_final_data_and_invitations")]

    operations = [migrations.RunPython(set_final_times)]
