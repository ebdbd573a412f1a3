"""What has been offered on a recruiting platform, what the platform says of it, and the ledger of payments."""

from decimal import Decimal
from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone

from studyapp.models.participants import Participant
from studyapp.models.studies import Version


class Campaign(models.Model):
    """The recruiting and paying of one version. A rehearsal in a platform's sandbox is a campaign of its own."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="campaigns", db_index=False)
    sandbox = models.BooleanField(default=False)
    budget = models.DecimalField(max_digits=12, decimal_places=2, null=True, help_text="In place of the design's.")
    spent_at_most = models.DecimalField(
        max_digits=14, decimal_places=2, null=True, help_text="A running total, which spares adding up the ledger."
    )
    paused = models.BooleanField(default=False, help_text="A researcher has taken its places off the platform.")
    refilled = models.PositiveIntegerField(default=0, help_text="Places that were offered again without asking.")
    error = models.TextField(blank=True, help_text="Why the last check with the platform failed.")
    checked_at = models.DateTimeField(null=True)
    restored_at = models.DateTimeField(null=True, help_text="When these rows last came back from a backup.")
    due_at = models.DateTimeField(default=timezone.now, help_text="When a worker next checks with the platform.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "sandbox"], name="one_campaign")]
        permissions = [("spend", "Can publish studies and pay participants")]

    def __str__(self) -> str:
        return f"{self.version} (sandbox)" if self.sandbox else str(self.version)

    @classmethod
    def of(cls, version: Version, *, sandbox: bool = False) -> "Campaign":
        return version.campaigns.get_or_create(sandbox=sandbox)[0]

    def locked(self) -> "Campaign":
        """Its row as it is now. Whatever commits money holds this lock while it checks the budget."""
        return Campaign.objects.select_for_update(no_key=True).get(pk=self.pk)

    @property
    def kind(self) -> str:
        return Participant.Kind.PREVIEW if self.sandbox else Participant.Kind.PERSON

    @property
    def participants(self) -> models.QuerySet[Participant]:
        return Participant.objects.filter(version_id=self.version_id, kind=self.kind).exclude(platform="")

    @property
    def payments(self) -> models.QuerySet["Payment"]:
        return Payment.objects.filter(participant__version_id=self.version_id, participant__kind=self.kind)

    @property
    def unpaid(self) -> models.QuerySet["Payment"]:
        return self.payments.exclude(state__in=Payment.SETTLED)

    @property
    def submissions(self) -> models.QuerySet["Submission"]:
        return Submission.objects.filter(posting__campaign=self)


class Posting(models.Model):
    """A HIT, or a study on Prolific. The row is committed before the platform hears of it."""

    class State(models.TextChoices):
        SENDING = "sending"
        UNKNOWN = "unknown"
        OPEN = "open"
        # Every place was handed in, or Setwise paused it for having too many. Places that are needed are offered again.
        FILLED = "filled"
        STOPPED = "stopped"  # its places are off offer, and can be put back
        ENDED = "ended"  # its unused places are given up for good, and their funds released

    OFF_OFFER = (State.FILLED, State.STOPPED, State.ENDED)
    RESTARTABLE = (State.FILLED, State.STOPPED)
    UNCONFIRMED = (State.SENDING, State.UNKNOWN)

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="postings")
    key = models.UUIDField(default=uuid4, unique=True)
    remote_id = models.CharField(max_length=200, blank=True, db_index=True)
    places = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.SENDING)
    error = models.TextField(blank=True, help_text="Why it could not be read. Nobody is paid on stale knowledge.")
    changed_at = models.DateTimeField(default=timezone.now)
    watched_until = models.DateTimeField(help_text="The periodic check leaves it alone after this.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.remote_id or self.key.hex

    @property
    def label(self) -> str:
        """The platform keeps it, so a posting can be found after a lost reply, or a restore that lost its row."""
        return f"{self.campaign.version.key.hex}-{self.key.hex}"


class Submission(models.Model):
    """One person's piece of work, as the platform last described it."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        SUBMITTED = "submitted"
        APPROVED = "approved"
        REJECTED = "rejected"
        RELEASED = "released", "Returned or timed out"
        OTHER = "other", "In a state that Setwise does not know"

    posting = models.ForeignKey(Posting, models.CASCADE, related_name="submissions", db_index=False)
    person = models.CharField(max_length=200)
    assignment = models.CharField(max_length=200, help_text="Alone it names nobody: the next worker can inherit it.")
    status = models.CharField(max_length=10, choices=Status)
    bonuses = models.JSONField(default=list, help_text="Each bonus that the platform showed on it, when last asked.")
    return_requested = models.BooleanField(default=False, help_text="They have been asked to give it back, unpaid.")
    returned = models.BooleanField(default=False, help_text="They gave it back themselves. It did not just time out.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["posting", "person", "assignment"], name="submission_once")]

    def __str__(self) -> str:
        return self.assignment


class Payment(models.Model):
    """A row of the ledger, written when its participant finishes. Only an `owed` one can be sent."""

    class Purpose(models.TextChoices):
        BASE = "base", "base pay"
        BONUS = "bonus", "bonus"

    class State(models.TextChoices):
        OWED = "owed"
        SENDING = "sending"
        LISTED = "listed"  # handed to a researcher, to pay by hand
        UNKNOWN = "unknown"
        RESTORED = "restored"  # not paid when a backup was taken, but perhaps since
        PAID = "paid"
        WRITTEN_OFF = "written-off", "Written off"  # a researcher has decided that it will not be made

    SETTLED = (State.PAID, State.WRITTEN_OFF)
    UNSPENT = (State.OWED, State.WRITTEN_OFF)

    key = models.UUIDField(default=uuid4, unique=True, help_text="The retry token. It is the same on every attempt.")
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="payments", db_index=False)
    purpose = models.CharField(max_length=10, choices=Purpose)
    amount = models.DecimalField(max_digits=12, decimal_places=2)
    fee = models.DecimalField(max_digits=12, decimal_places=2, help_text="An estimate, unless the platform quoted it.")
    state = models.CharField(max_length=12, choices=State, default=State.OWED, db_index=True)
    revision = models.PositiveIntegerField(default=0, help_text="Rises with each change of state.")
    batch = models.CharField(max_length=200, blank=True, help_text="The platform's batch, or the list that it is on.")
    other_bonuses = models.PositiveSmallIntegerField(
        default=0, help_text="How many of the bonuses that the platform shows are, says a researcher, not this one."
    )
    refused = models.BooleanField(default=False, help_text="The platform refused the last attempt. The note says why.")
    note = models.TextField(blank=True)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "purpose"], name="paid_once"),
            models.CheckConstraint(condition=Q(amount__gte=0, fee__gte=0), name="payment_not_negative"),
        ]

    def __str__(self) -> str:
        return f"payment {self.pk}"

    @property
    def reference(self) -> str:
        return self.key.hex[:12]  # not its number, which a restored database gives out again

    @property
    def ticket(self) -> str:
        """What a confirmation names. It lapses when the row changes, so one click cannot act twice."""
        return f"{self.reference}.{self.revision}"

    @property
    def cost(self) -> Decimal:
        return self.amount + self.fee
