"""Books that have come back from a backup, and know nothing of what was published or paid after it."""

from django.db import transaction
from django.utils import timezone

from studyapp.design.stored import protocol_of
from studyapp.models import Campaign, Payment, Version
from studyapp.recruitment.accounting.ledger import RESTORED_LIST, move

State = Payment.State


@transaction.atomic
def books_restored() -> None:
    """Doubt every payment that the backup shows as not made. The platform's record or a researcher clears each."""
    for version in Version.objects.filter(state=Version.State.DRAFT):  # it may have been launched since
        if protocol_of(version).recruitment.pay is not None:
            Campaign.of(version)
    now = timezone.now()
    payments = Payment.objects
    Campaign.objects.update(restored_at=now, due_at=now, checked_at=None, spent_at_most=None)
    # Each of these moves also starts the wait for a payment that was sent just now to show.
    move(payments.filter(state__in=[State.LISTED, State.RESTORED]), State.RESTORED)
    move(payments.filter(state=State.OWED), State.RESTORED, batch=RESTORED_LIST)
    move(payments.filter(state__in=[State.SENDING, State.UNKNOWN]), State.UNKNOWN, note="A backup was restored.")
