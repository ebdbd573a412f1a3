"""What a build works out: a version's items, their advice, and what a researcher should know of them."""

import hashlib
import json
import unicodedata
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from ml_core.advice import Cases, ModelOutputs, advise, diagnose
from ml_core.data.experts import read_answers
from ml_core.data.output_checks import at_chance
from ml_core.data.sources import Sources
from ml_core.deferral import deferral_metrics
from studyapp.building import pool, stimuli
from studyapp.building.block_items import block_items
from studyapp.building.comparable import check_comparable
from studyapp.building.contrasts import pairs_to_diagnose
from studyapp.building.outputs import outputs_read
from studyapp.building.splitting import items_split
from studyapp.design.compiling import compile_protocol
from studyapp.design.conditions import DEFAULT_MODEL
from studyapp.design.deception import deception_notice
from studyapp.design.definition import Design
from studyapp.jobs.running import Run
from studyapp.models import Item, TrainedModel, Version


def version_fill(
    run: Run, version: Version, design: Design, sources: Sources
) -> tuple[list[Item], dict[str, TrainedModel]]:
    """Fill in the unsaved `version` and store its images. Returns its unsaved items, and its trained models by name."""
    sources = sources.read_as(design.data)
    splits = items_split(design, sources)
    outputs, trained = outputs_read(run, design, sources, splits)
    default = outputs[DEFAULT_MODEL]
    run.progress("Calibrating the advice", 0)
    own_outputs = {condition.name: outputs[condition.model] for condition in design.conditions}
    advice = advise(design.methods, own_outputs)
    if design.simulation.answers:  # only a pilot uses them, but the summary accounts for their rows
        read_answers(sources.file(design.simulation.answers), sources.items, default.classes)
    item_columns = pool.kept_columns(sources, design.data.unit)
    items = pool.pool_items(design, outputs, advice, item_columns)
    blocks = block_items(design, default.study, np.array([item.rank for item in items]), advice)
    check_comparable(design, items, blocks)
    stimuli.stimuli_store(version, items, splits.study, sources, run.progress)
    diagnosis = diagnose(design.methods, advice, default, own_outputs, pairs_to_diagnose(design, advice))

    classes = sorted(default.classes, key=_alphabetical)
    counts = sources.items.label.value_counts()
    models = {name: _describe_model(each.study, trained.get(name)) for name, each in outputs.items()}
    version.design = design.model_dump(mode="json")
    version.design_hash = _design_hash(version, items)
    version.build = {
        "classes": classes,
        "class_counts": [[name, int(counts.get(name, 0))] for name in classes],
        "item_columns": item_columns,
        "input_notes": _input_notes(design, sources),
        "stimulus_kind": "image" if sources.images else "text",
        "splits": {name: len(getattr(splits, name)) for name in ("train", "tuning", "calibration", "study")},
        "calibrated_on": len(default.calibration),
        "duplicates": [asdict(duplicate) for duplicate in splits.duplicates],
        "blocks": {name: {"shared_list": each.shared_list, "coverage": each.coverage} for name, each in blocks.items()},
        "shared_list": blocks[design.all_blocks[0].name].shared_list if len(blocks) == 1 else None,
        "examples": stimuli.examples_store(version, design, default, splits, sources),
        "models": models,
        "diagnostics": diagnosis,
        "concerns": [*_concerns(design, outputs, sources), *diagnosis["concerns"]],
        "deferral": models[DEFAULT_MODEL]["deferral"],
    }
    version.build["deception"] = deception_notice(design, version.build)
    version.protocol = compile_protocol(design, version.build).model_dump(mode="json")
    return items, trained


def _input_notes(design: Design, sources: Sources) -> list[str]:
    """What was left unused of the researcher's rows, columns and files, and why."""
    unnamed = sorted(set(sources.file_names) - set(design.files()))
    sources.account.count("Files passed over", "uploaded, but not named by the study", unnamed)
    return sources.notes


def _concerns(design: Design, outputs: Mapping[str, ModelOutputs], sources: Sources) -> list[str]:
    """Signs that the files are not what they were taken to say. A launch has to confirm them."""
    concerns = []
    for name, each in outputs.items():
        if at_chance(each.study.top1, each.study.labels):
            model = "The model" if name == DEFAULT_MODEL else f'The model "{name}"'
            concerns.append(
                f"{model} is right on {each.study.accuracy:.1%} of the items, which is no better than chance."
            )
    idle = sorted(set(outputs[DEFAULT_MODEL].classes) - set(sources.items.label.unique()))
    if idle and all(getattr(model, "logits", None) for model in design.all_models.values()):
        concerns.append(
            f"No item is labelled {', '.join(idle[:10])}, but those columns are offered to people as classes."
        )
    for ours in sources.unfound_columns():
        names = " or ".join(f'"{name}"' for name in design.data.columns[ours])
        concerns.append(f"data.columns takes {ours} from {names}, but no table has such a column.")
    return concerns


def _describe_model(study: Cases, trained: TrainedModel | None) -> dict[str, Any]:
    return {
        "accuracy": study.accuracy,
        "digest": trained.digest if trained else None,
        "deferral": _deferral_metrics(study) if trained else None,
    }


def _deferral_metrics(study: Cases) -> dict[str, Any] | None:
    """How a trained model and its expert do together on the study's items."""
    if study.defer_score is None or study.expert_confidence is None or study.expert_correct is None:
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
    digest = hashlib.sha256(json.dumps([version.design, version.dataset.digest], sort_keys=True).encode())
    for item in items:
        digest.update(json.dumps([item.name, item.rank, item.advice]).encode())
    return digest.hexdigest()
