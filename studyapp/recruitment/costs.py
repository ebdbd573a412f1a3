"""What a study costs and what it pays by the hour, in exact decimals."""

from dataclasses import dataclass
from decimal import ROUND_DOWN, Decimal

from studyapp.design.protocol import Protocol
from studyapp.design.recruitment import CENT, Recruitment
from studyapp.recruitment import RECRUITERS


@dataclass(frozen=True)
class Cost:
    """The most that some people can cost: all of them finish, and every answer is right."""

    options: Recruitment
    base: Decimal
    bonuses: Decimal
    fees: Decimal

    @property
    def total(self) -> Decimal:
        return self.base + self.bonuses + self.fees

    def __str__(self) -> str:
        total = self.options.money(self.total)
        return f"up to {total}" if self.bonuses or self.fees else total


def estimate(protocol: Protocol, people: int) -> Cost | None:
    return None if protocol.recruitment.pay is None else most_cost(protocol, people)


def most_cost(protocol: Protocol, people: int) -> Cost:
    """As if each of them were in the group that has the most trials."""
    return cost_of(protocol.recruitment, trials=protocol.scored_trials, people=people)


def cost_of(options: Recruitment, *, trials: int, people: int) -> Cost:
    base = options.pay or Decimal(0)
    bonus = options.bonus_per_correct * trials
    fees = fee(options, base) + fee(options, bonus)
    return Cost(options, people * base, people * bonus, people * fees)


def fee(options: Recruitment, amount: Decimal) -> Decimal:
    return RECRUITERS[options.via].fee(options, amount)


def hourly_rate(options: Recruitment, minutes: float) -> Decimal:
    """Of the base pay alone, which is all that everyone is sure of."""
    return ((options.pay or Decimal(0)) * 60 / Decimal(str(minutes))).quantize(CENT, ROUND_DOWN)


def underpayment(options: Recruitment, minutes: float | None) -> str | None:
    """The end of a warning, if this time puts the rate under the platform's minimum or the study's own."""
    recruiter = RECRUITERS[options.via]
    platform_minimum = recruiter.minimum_hourly.get(options.currency, Decimal(0))
    minimum = max(platform_minimum, options.minimum_hourly or Decimal(0))
    if options.pay is None or not minutes:
        return None
    rate = hourly_rate(options, minutes)
    if rate >= minimum:
        return None
    whose = "the study's" if minimum > platform_minimum else f"{recruiter.title}'s"
    return f"the base pay is {options.money(rate)} an hour, under {whose} minimum of {options.money(minimum)}."


def median_warning(options: Recruitment, median_minutes: float | None) -> str | None:
    shortfall = underpayment(options, median_minutes)
    return shortfall and f"At the median time of {median_minutes:.1f} minutes, {shortfall} Make up the difference."
