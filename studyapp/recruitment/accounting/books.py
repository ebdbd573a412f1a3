"""A campaign's books: our records beside the platform's, person by person. Reading them changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Collection
from decimal import Decimal
from functools import cached_property
from operator import attrgetter

from studyapp.models import Participant, Payment, Submission, Version
from studyapp.models.participants import pseudonym
from studyapp.recruitment.accounting import budget
from studyapp.recruitment.accounting.accounts import HANDED_IN, Account
from studyapp.recruitment.accounting.ledger import total, was_cancelled_on_a_list
from studyapp.recruitment.accounting.places import Places

State, Status = Payment.State, Submission.Status

PURPOSES: dict[str, str] = {Payment.Purpose.BASE: "base pay", Payment.Purpose.BONUS: "a bonus"}


class Books(Places):
    @cached_property
    def accounts(self) -> list[Account]:
        submissions_by_person = defaultdict(list)
        for submission in self.submissions:
            submissions_by_person[submission.person].append(submission)
        payments = {(payment.participant_id, payment.purpose): payment for payment in self.campaign.payments}
        people = self.campaign.participants.order_by("serial").defer("responses", "comprehension", "arrival")
        if not self.submissions:
            people = people.exclude(payments=None)
        accounts = [
            Account(
                person=participant.person,
                name=pseudonym(participant.kind, self.version.number, participant.serial),
                participant=participant,
                base=payments.get((participant.pk, Payment.Purpose.BASE)),
                bonus=payments.get((participant.pk, Payment.Purpose.BONUS)),
                submissions=submissions_by_person.pop(participant.person, []),
            )
            for participant in people
        ]
        if submissions_by_person:  # those who are left never joined this version
            other_versions = self._finished_other_versions()
            for person, submissions in submissions_by_person.items():
                accounts.append(Account(person, submissions=submissions, other_version=other_versions.get(person)))
        return accounts

    def account_of(self, work: Submission) -> Account:
        return self._accounts_by_person[work.person]

    @property
    def unchecked(self) -> bool:
        """They came from a backup, and the platform has yet to be asked what has been published and paid since."""
        restored = self.campaign.restored_at and not self.campaign.checked_at
        return bool(restored) and self.recruiter.has_credentials and self.version.state != Version.State.DRAFT

    @property
    def on_platform(self) -> bool:
        return bool(self.postings) or self.unchecked

    @property
    def by_hand(self) -> bool:
        """Nothing was published from here, so there is no platform's record to pay against."""
        return not self.on_platform and not self.campaign.sandbox

    def is_current(self, work: Submission) -> bool:
        """Whether the last attempt to read it succeeded."""
        return work.posting_id not in self._unread

    def due_to(self, account: Account) -> list[Payment]:
        """What they could be paid now, budget apart."""
        if account.is_voided:  # a payment that was in doubt when they were voided can come back as owed
            return []
        if self.by_hand:
            return account.owed
        work = account.submission
        if not work or work.status not in HANDED_IN or not self.is_current(work) or work in self.awaiting_return:
            return []
        held = []
        if work.status == Status.APPROVED:
            held.append(account.base)
        if account.bonus_in_doubt:
            held.append(account.bonus)
        return [payment for payment in account.owed if payment not in held]

    @cached_property
    def due(self) -> list[Payment]:
        """In the order in which people finished. Refused ones come last, so that they take up nobody's budget."""
        due = [payment for account in self.accounts for payment in self.due_to(account)]
        return sorted(due, key=attrgetter("refused", "pk"))

    @cached_property
    def payable(self) -> list[Payment]:
        return self.within_budget(self.due)

    @property
    def over_budget(self) -> list[Payment]:
        return [payment for payment in self.due if payment not in self._payable]

    def within_budget(self, payments: list[Payment]) -> list[Payment]:
        """Those that fit, taken in turn. A bonus waits with its base pay."""
        fitting = []
        waiting = set()
        left = self.cap - self.spent
        for payment in payments:
            if payment.cost > left or payment.participant_id in waiting:
                waiting.add(payment.participant_id)
            else:
                fitting.append(payment)
                left -= payment.cost
        return fitting

    def standing_of(self, payment: Payment, account: Account) -> str:
        """Its state, and for one that is owed, what it waits for."""
        if was_cancelled_on_a_list(payment):
            return f"cancelled on {payment.batch}, perhaps paid"
        if payment.state != State.OWED:
            return payment.get_state_display().lower()
        if account.status == Status.REJECTED:
            return "rejected"
        if payment.refused:
            return "refused"
        if payment not in self.due_to(account):
            return "owed"
        return "ready" if payment in self._payable else "over budget"

    @property
    def payments(self) -> list[Payment]:
        return [payment for account in self.accounts for payment in account.payments]

    def named_by(self, tickets: Collection[str]) -> list[Payment]:
        """As they are now, whether or not their tickets have lapsed."""
        references = {ticket.partition(".")[0] for ticket in tickets}
        return [payment for payment in self.payments if payment.reference in references]

    @property
    def owed(self) -> Decimal:
        return total([payment for account in self.accounts for payment in account.owed])

    def described(self, payments: list[Payment]) -> str:
        counts = Counter(payment.purpose for payment in payments)
        parts = [f"{name} for {counts[purpose]:,}" for purpose, name in PURPOSES.items() if counts[purpose]]
        return f"{' and '.join(parts)}, {self.options.money(total(payments))} with fees"

    @cached_property
    def awaiting_return(self) -> set[Submission]:
        return {work for work in self.submissions if work.status == Status.SUBMITTED and work.return_requested}

    def may_request_return(self, work: Submission) -> bool:
        return self.recruiter.takes_returns and work.status == Status.SUBMITTED and not work.return_requested

    def may_reject(self, work: Submission) -> bool:
        """Prolific forbids rejecting someone for failing the comprehension questions, or for withdrawing."""
        protected = self.recruiter.takes_returns and self.account_of(work).left_early
        return work.status == Status.SUBMITTED and not protected

    @cached_property
    def spent(self) -> Decimal:
        return budget.spent(self.campaign)

    @property
    def promised(self) -> Decimal:
        """The most that will have been spent if nothing more is published. Unreviewed work approves itself.

        Work that is returned, or is to be, is left out, or its place could never be offered to someone else.
        """
        unrecorded = sum(
            work.status == Status.SUBMITTED and not (account.base and work is account.submission)
            for account in self.accounts
            for work in account.submissions
            if work not in self.awaiting_return
        )
        to_fill = self.vacant - self.surplus
        future = budget.base_cost(self.campaign, unrecorded) + budget.full_cost(self.campaign, to_fill)
        given_back = total([payment for account in self.accounts if account.gave_back for payment in account.owed])
        return self.spent + self.owed - given_back + future

    @property
    def cap(self) -> Decimal:
        return budget.cap(self.campaign)

    @property
    def errors(self) -> list[str]:
        """Why the platform's side of these books may be out of date."""
        return list(dict.fromkeys(filter(None, [self.campaign.error, *(posting.error for posting in self.postings)])))

    @property
    def standing(self) -> dict[str, str]:
        money = self.options.money
        places = f"{self.finished:,} of {self.protocol.target:,} finished"
        if self.postings:
            places += f", {self.on_offer:,} on offer"
            if self.stopped:
                places += f", {self.stopped:,} stopped"
            if self.unconfirmed:
                places += f", {self.unconfirmed:,} not confirmed by {self.recruiter.title}"
            if self.coming_back:
                places += f", {self.coming_back:,} held by voided people's submissions"
            places += f", {self.missing:,} not published"
        return {"Places": places, "Spent": money(self.spent), "Owed": money(self.owed), "Budget": money(self.cap)}

    def _finished_other_versions(self) -> dict[str, int]:
        others = Participant.objects.filter(study_id=self.version.study_id, kind=self.campaign.kind)
        finishers = others.exclude(version=self.version).exclude(finished_at=None)
        return dict(finishers.values_list("person", "version__number"))

    @cached_property
    def _accounts_by_person(self) -> dict[str, Account]:
        return {account.person: account for account in self.accounts}

    @cached_property
    def _payable(self) -> set[Payment]:
        return set(self.payable)

    @cached_property
    def _unread(self) -> set[int]:
        return {posting.pk for posting in self.postings if posting.error}
