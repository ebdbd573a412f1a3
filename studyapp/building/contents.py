"""What a build works out: a version's items, their advice, and what a researcher should know of them."""

import hashlib
import json
import unicodedata
from dataclasses import asdict
from typing import Any

import numpy as np

from ml_core.advice import advise, diagnose
from ml_core.data.experts import read_answers
from ml_core.data.output_checks import at_chance
from ml_core.data.sources import Sources
from ml_core.deferral import deferral_metrics
from studyapp.building import pool, stimuli
from studyapp.building.comparable import check_comparable
from studyapp.building.evidence import Prepared, evidence_prepare
from studyapp.building.item_columns import kept_columns
from studyapp.design.definition import Design
from studyapp.jobs.running import Run
from studyapp.models import Item, Version


def version_fill(run: Run, version: Version, design: Design, sources: Sources) -> list[Item]:
    """Fill in the unsaved `version`, store its images, and return its unsaved items."""
    sources = sources.read_as(design.data)
    prepared = evidence_prepare(run, design, sources)
    evidence, splits = prepared.evidence, prepared.splits
    run.progress("Calibrating the advice", 0)
    advice = advise(design.methods, evidence)
    if design.simulation.answers:  # only a pilot uses them, but the summary accounts for their rows
        read_answers(sources.file(design.simulation.answers), sources.items, evidence.classes)
    item_columns = kept_columns(sources)
    items = pool.pool_items(design, evidence, advice, item_columns)
    shared_list = pool.shared_list(design, evidence, advice, items)
    check_comparable(design, items, shared_list)
    stimuli.stimuli_store(version, items, splits.study, sources, run.progress)

    presented = {condition.name: condition.presentation for condition in design.conditions}
    diagnosis = diagnose(design.methods, advice, evidence, presented)

    version.model = prepared.model
    version.design = design.model_dump(mode="json")
    version.design_hash = _design_hash(version, items)
    classes, counts = sorted(evidence.classes, key=_alphabetical), sources.items.label.value_counts()
    version.build = {
        "classes": classes,
        "class_counts": [[name, int(counts.get(name, 0))] for name in classes],
        "item_columns": item_columns,
        "input_notes": _input_notes(design, sources),
        "stimulus_kind": "image" if sources.images else "text",
        "splits": {name: len(getattr(splits, name)) for name in ("train", "tuning", "calibration", "study")},
        "duplicates": [asdict(duplicate) for duplicate in splits.duplicates],
        "shared_list": shared_list,
        "examples": stimuli.examples_store(version, design, prepared, sources),
        "diagnostics": diagnosis,
        "concerns": [*_concerns(design, prepared, sources), *diagnosis["concerns"]],
        "deferral": _deferral_metrics(prepared),
    }
    return items


def _input_notes(design: Design, sources: Sources) -> list[str]:
    """What was left unused of the researcher's rows, columns and files, and why."""
    unnamed = sorted(set(sources.file_names) - set(design.files()))
    sources.account.count("Files passed over", "uploaded, but not named by the study", unnamed)
    return sources.notes


def _concerns(design: Design, prepared: Prepared, sources: Sources) -> list[str]:
    """Signs that the files are not what they were taken to say. A launch has to confirm them."""
    study, classes, concerns = prepared.evidence.study, prepared.evidence.classes, []
    if at_chance(study.top1, study.labels):
        accuracy = np.mean(study.top1 == study.labels)
        concerns.append(f"The model is right on {accuracy:.1%} of the items, which is no better than chance.")
    if getattr(design.model, "logits", None) and (idle := sorted(set(classes) - set(sources.items.label.unique()))):
        concerns.append(
            f"No item is labelled {', '.join(idle[:10])}, but those columns are offered to people as classes."
        )
    for ours in sources.unfound_columns():
        names = " or ".join(f'"{name}"' for name in design.data.columns[ours])
        concerns.append(f"data.columns takes {ours} from {names}, but no table has such a column.")
    return concerns


def _deferral_metrics(prepared: Prepared) -> dict[str, Any] | None:
    """How the trained model and its expert do together on the study's items."""
    study = prepared.evidence.study
    if (
        not prepared.model
        or study.defer_score is None
        or study.expert_confidence is None
        or study.expert_correct is None
    ):
        return None
    return deferral_metrics(
        model_correct=study.top1 == study.labels,
        expert_correct=study.expert_correct,
        defer_score=study.defer_score,
        expert_confidence=study.expert_confidence,
    )


def _alphabetical(label: str) -> tuple[str, str]:
    return unicodedata.normalize("NFKD", label).casefold(), label


def _design_hash(version: Version, items: list[Item]) -> str:
    shown = [(item.name, item.rank, item.advice) for item in items]
    return hashlib.sha256(
        json.dumps([version.design, version.dataset.digest, shown], sort_keys=True).encode()
    ).hexdigest()
