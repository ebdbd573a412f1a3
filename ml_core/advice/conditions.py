"""Checking and computing the advice of all of a study's conditions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ml_core.advice.base import Advice, Conditions
from ml_core.advice.evidence import Evidence
from ml_core.errors import InputError


def check_conditions(conditions: Conditions) -> None:
    """Refuse references between conditions that cannot be followed. This needs no data."""
    for name, options in conditions.items():
        with _naming(name):
            options.check(conditions)


def advise(conditions: Conditions, evidence: Evidence) -> dict[str, Advice]:
    """Each condition's advice on the study items. It follows from the options and the evidence alone."""
    check_conditions(conditions)
    if not len(evidence.study):
        raise InputError("No items are left for the study. Add items, or give some the split study.")
    advice = {}
    for name, options in conditions.items():
        with _naming(name):
            advice[name] = options.advise(evidence, conditions)
        if evidence.unit and "calibration_items" in advice[name].settings:
            advice[name] = _counting_units(advice[name], evidence.unit)
    return advice


def _counting_units(advice: Advice, unit: str) -> Advice:
    scope = (
        f"That is for a random item of a new {unit}: calibration took one item from each of "
        f"{advice.settings['calibration_items']:,} of them."
    )
    return replace(advice, guarantee=f"{advice.guarantee} {scope}")


@contextmanager
def _naming(condition: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f'Condition "{condition}": {error}') from None
