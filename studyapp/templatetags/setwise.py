"""Formats for the admin's pages. A missing value is a dash."""

from collections.abc import Mapping
from typing import Any

from django import template

MOST_NAMED = 4

register = template.Library()


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


@register.filter
def fixed(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


@register.filter
def in_one_step(conditions: list[str]) -> str:
    """A step's conditions, of which there may be hundreds."""
    if len(conditions) > MOST_NAMED:
        return f"{len(conditions):,} conditions, interleaved"
    return " + ".join(conditions)


@register.filter
def pairs(mapping: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    """In a template, `mapping.items` would find a researcher's own key of that name."""
    return list(mapping.items()) if mapping else []


@register.filter
def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
