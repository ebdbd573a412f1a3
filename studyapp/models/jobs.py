"""Long work, the workers that do it, and the folders that it has yet to finish with."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q
from django.utils import timezone

from ml_core.errors import InputError
from studyapp.models.studies import Dataset, Study, Version

# A job or a worker that has been silent for this long is taken to be dead.
SILENCE = timedelta(seconds=20)
COMMAND_STOPPED = "The command was stopped before it finished."
DRAFT_REPLACED = "The draft that this job was for has been replaced by a newer build. Run it again."


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, user: User) -> "JobQuerySet":
        mine = Q(study__in=Study.objects.visible_to(user)) | Q(study=None, owner=user)
        return self if user.is_superuser else self.filter(mine)

    def fail(self, error: str) -> None:
        """Those that are running notice at their next heartbeat."""
        self.filter(state__in=Job.ACTIVE).update(state=Job.State.FAILED, error=error, ended_at=timezone.now())


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Queue(models.TextChoices):
        DEFAULT = "default"
        GPU = "gpu", "GPU"
        HERE = "here", "Command line"

    ACTIVE = (State.QUEUED, State.RUNNING)

    kind = models.CharField(max_length=30)
    queue = models.CharField(max_length=10, choices=Queue)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="jobs")
    version = models.ForeignKey(Version, models.SET_NULL, null=True, related_name="jobs")
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="jobs")
    arguments = models.JSONField(default=dict)
    parent = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="children", help_text="The job that needs this one done."
    )

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    waiting = models.BooleanField(default=False, help_text="It has left its worker until its children are done.")
    attempt = models.PositiveIntegerField(default=0, help_text="Rises with each claim; only the latest may write.")
    crashes = models.PositiveSmallIntegerField(default=0)
    step = models.CharField(max_length=200, blank=True)
    share = models.FloatField(default=0)
    seconds_left = models.FloatField(null=True)
    curves = models.JSONField(default=list, help_text="A row for each epoch of training so far.")
    checkpoint = models.CharField(max_length=200, blank=True, help_text="Where in storage training can resume from.")
    workdir = models.CharField(max_length=64, blank=True, help_text="Its folder in the home's work folder.")
    result = models.JSONField(default=dict)
    files = models.JSONField(default=list, help_text="Names of the files that it left in storage, under `folder`.")
    error = models.TextField(blank=True)

    created_at = models.DateTimeField(auto_now_add=True)
    heard_at = models.DateTimeField(default=timezone.now, help_text="Its last heartbeat, or when it was last sent.")
    ended_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.kind.capitalize()} (job {self.pk})"

    @property
    def active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def unattended(self) -> bool:
        needs_worker = self.state == self.State.QUEUED or (self.waiting and self.active)
        return needs_worker and not Worker.serves(self.queue)

    def required_version(self) -> Version:
        if self.version is None:
            raise InputError(DRAFT_REPLACED)
        return self.version

    @property
    def folder(self) -> str:
        return f"jobs/{self.pk}/{self.attempt}"


class LooseFolder(models.Model):
    """A stored folder that no other row names. It is deleted once neither its lease nor its job keeps it."""

    folder = models.CharField(max_length=200)
    lease = models.CharField(max_length=32, blank=True, help_text="Of the process that is writing it.")
    job_id = models.BigIntegerField(null=True, help_text="No foreign key, because this row may outlive the job's.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.folder


class Worker(models.Model):
    """A process that is running, on any machine."""

    WEB = "web"

    name = models.CharField(max_length=300, unique=True)
    role = models.CharField(max_length=10, help_text="The queue that it serves, or web.")
    heard_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name

    @classmethod
    def alive(cls) -> "models.QuerySet[Worker]":
        return cls.objects.filter(heard_at__gt=timezone.now() - SILENCE)

    @classmethod
    def serves(cls, queue: str) -> bool:
        return cls.alive().filter(role=queue).exists()
