"""What the calibration page shows of a version."""

import math
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import QueryDict

from ml_core.model import ImportedModel, Model, ModelToTrain
from studyapp.admin import charts
from studyapp.design import protocol
from studyapp.design.conditions import DEFAULT_MODEL
from studyapp.design.stored import design_of, protocol_of
from studyapp.models import Condition, TrainedModel, Version

GALLERY_ITEMS = 12
GALLERY_CONDITIONS = 8
MOST_PAIRS = 15


@dataclass(frozen=True)
class ModelSummary:
    name: str
    source: str
    accuracy: float
    deferral: dict[str, Any] | None
    charts: list[charts.Chart]


def overview(version: Version, query: QueryDict) -> dict[str, Any]:
    diagnostics = version.build["diagnostics"]
    conditions = measured_conditions(version)
    ranks, item_page = _spread(diagnostics["items"], GALLERY_ITEMS, query.get("page"))
    positions, condition_page = _spread(len(conditions), GALLERY_CONDITIONS, query.get("conditions"))
    names = [conditions[position][0].name for position in positions]
    items = version.items.filter(rank__in=ranks).order_by("rank")
    return {
        "version": version,
        "diagnostics": diagnostics,
        "conditions": conditions,
        "closest_pairs": sorted(diagnostics["pairs"], key=itemgetter("differs"))[:MOST_PAIRS],
        "models": _models(version),
        "gallery": [(item, [item.advice[name] for name in names]) for item in items],
        "gallery_conditions": names,
        "item_page": item_page,
        "condition_page": condition_page,
    }


def measured_conditions(version: Version) -> list[tuple[Condition, protocol.Condition, dict[str, Any]]]:
    """Each condition's row, its entry in the protocol, and what the build measured of it."""
    compiled = protocol_of(version)
    found = version.build["diagnostics"]["conditions"]
    return [(row, compiled.condition(row.name), found[row.name]) for row in version.conditions.all()]


def _spread(count: int, size: int, page_number: str | None) -> tuple[range, Page]:
    """Up to `size` of `count` positions. Each page spans the whole range, such as from easy to difficult."""
    stride = math.ceil(count / size)
    page = Paginator(range(stride), 1).get_page(page_number)
    return range(page.number - 1, count, stride), page


def _models(version: Version) -> list[ModelSummary]:
    measured = _measured_models(version)
    summaries = []
    for name, options in design_of(version).all_models.items():
        found = measured[name]
        trained = TrainedModel.objects.filter(digest=found["digest"]).first()
        curves = [*charts.training(trained.history if trained else []), *charts.reliability(found["deferral"])]
        summaries.append(ModelSummary(name, _source(options, trained), found["accuracy"], found["deferral"], curves))
    return summaries


def _source(options: Model, trained: TrainedModel | None) -> str:
    if isinstance(options, ImportedModel):
        return f"imported from {options.outputs}"
    assert isinstance(options, ModelToTrain)
    return f"{options.network}, trained on {trained.device}" if trained else options.network


def _measured_models(version: Version) -> dict[str, dict[str, Any]]:
    """Release 0.1.0 built only one."""
    build = version.build
    only = {
        "accuracy": build["diagnostics"]["top1_accuracy"],
        "digest": version.model.digest if version.model else None,
        "deferral": build["deferral"],
    }
    return build.get("models", {DEFAULT_MODEL: only})
