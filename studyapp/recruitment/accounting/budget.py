"""The cap on what a campaign may spend, fees included."""

from decimal import Decimal

from django.db import transaction
from django.db.models import F, QuerySet, Sum

from ml_core.errors import InputError
from ml_core.options import Options
from studyapp.design.recruitment import CENT, Money
from studyapp.design.stored import protocol_of
from studyapp.models import Campaign, Participant, Payment, Submission
from studyapp.recruitment.costs import cost_of, most_cost

Freed = Participant.Freed


class NewBudget(Options):
    budget: Money


def full_cost(campaign: Campaign, people: int) -> Decimal:
    return most_cost(protocol_of(campaign.version), people).total


def base_cost(campaign: Campaign, people: int) -> Decimal:
    return cost_of(protocol_of(campaign.version).recruitment, trials=0, people=people).total


def cap(campaign: Campaign) -> Decimal:
    """A budget that a researcher has set never moves by itself. The default grows by what freed people keep."""
    if (chosen := _chosen(campaign)) is not None:
        return chosen
    freed = campaign.payments.filter(participant__place_freed__in=[Freed.VOIDED, Freed.REPLACED])
    return _planned(campaign) + _cost(freed.exclude(state=Payment.State.WRITTEN_OFF))


def _chosen(campaign: Campaign) -> Decimal | None:
    return protocol_of(campaign.version).recruitment.budget if campaign.budget is None else campaign.budget


def _planned(campaign: Campaign) -> Decimal:
    """The least that the cap can be, which takes no query."""
    chosen = _chosen(campaign)
    return full_cost(campaign, protocol_of(campaign.version).target) if chosen is None else chosen


def _cost(payments: QuerySet[Payment]) -> Decimal:
    return payments.aggregate(total=Sum(F("amount") + F("fee"), default=Decimal(0)))["total"].quantize(CENT)


def spent(campaign: Campaign) -> Decimal:
    """All that has gone or may have: the ledger's rows that were sent or listed, and approvals that have no row."""
    gone = campaign.payments.exclude(state__in=Payment.UNSPENT)
    approved = campaign.submissions.filter(status=Submission.Status.APPROVED)
    recorded = gone.filter(purpose=Payment.Purpose.BASE, participant__person__in=approved.values("person"))
    return _cost(gone) + base_cost(campaign, approved.count() - recorded.count())


def charge(locked: Campaign, amount: Decimal) -> None:
    """Check a claim that has just been written. To add up the whole ledger for each would make a run quadratic."""
    total = None if locked.spent_at_most is None else locked.spent_at_most + amount
    if total is None or total > _planned(locked):  # a refused payment stays in the running total
        total = spent(locked)
        require_within_budget(locked, total)
    Campaign.objects.filter(pk=locked.pk).update(spent_at_most=total)


def recount(campaign: Campaign) -> None:
    """Make the next claim add up the ledger. Call it when money may have gone without a claim."""
    Campaign.objects.filter(pk=campaign.pk).update(spent_at_most=None)


def require_within_budget(campaign: Campaign, total: Decimal) -> None:
    if total > (most := cap(campaign)):
        money = protocol_of(campaign.version).recruitment.money
        raise InputError(
            f"That would bring {campaign} to {money(total)}, over its budget of {money(most)}. "
            f"{how_to_raise(campaign, total)}"
        )


def how_to_raise(campaign: Campaign, total: Decimal) -> str:
    command = f"setwise budget {campaign.version.study} {total} --study-version {campaign.version.number}"
    return f"Raise the budget on its recruiting page, or with: {command}"


@transaction.atomic
def budget_set(campaign: Campaign, amount: str) -> Decimal:
    """The design is frozen at launch, but its budget has to be able to move."""
    budget = NewBudget.parse({"budget": amount}, campaign).budget
    gone = spent(campaign.locked())
    if budget < gone:
        raise InputError(f"{campaign} has already spent {gone}. Set a budget of at least that.")
    campaign.budget = budget
    campaign.save(update_fields=["budget"])
    return budget
