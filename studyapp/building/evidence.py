"""From a study's files to the model's outputs on its tuning, calibration and study items."""

from dataclasses import dataclass

import numpy as np

from ml_core.advice import Evidence
from ml_core.data.sources import Sources
from ml_core.data.splits import Splits, assign_splits
from ml_core.errors import InputError, refuse_problems
from ml_core.model import held_out_cases
from studyapp.building.training import Training
from studyapp.design.definition import Design
from studyapp.jobs.running import Run
from studyapp.models import TrainedModel


@dataclass(frozen=True)
class Prepared:
    splits: Splits
    evidence: Evidence
    model: TrainedModel | None


def evidence_prepare(run: Run, design: Design, sources: Sources) -> Prepared:
    _check_texts(design, sources)
    splits = _split(design, sources)
    training = Training(run, sources, splits, design.seed)
    run.progress("Reading the data", 0)
    classes, cases, answers = held_out_cases(design.model, sources, splits, seed=design.seed, train=training.outputs)
    tuning, calibration, study = (
        cases.only(np.isin(splits.held_out, rows)) for rows in (splits.tuning, splits.calibration, splits.study)
    )
    evidence = Evidence(classes, tuning, calibration, study, design.seed, sources.file, training=answers)
    return Prepared(splits, evidence, training.model)


def _check_texts(design: Design, sources: Sources) -> None:
    if sources.images:
        return
    if design.trains:
        raise InputError(
            "model: the items are texts, and Setwise trains networks only on images, so it needs your own model's "
            "outputs. Give them as probabilities or logits, in place of network."
        )
    if design.trials.examples or design.trials.example_items:
        raise InputError("trials: the items are texts, and examples are pictures. Remove examples and example_items.")


def _split(design: Design, sources: Sources) -> Splits:
    """The splits, checked before any time goes into training."""
    trials, items = design.trials, sources.items
    named = [*(trials.items if isinstance(trials.items, list) else []), *trials.example_items]
    splits = assign_splits(items, seed=design.seed, training=design.trains, reserved=named)

    known = set(items.id[items.id.isin(named)])
    usable = known.intersection([*items.id.iloc[splits.study].tolist(), *trials.example_items])
    refuse_problems(
        "trials",
        [
            f'"{id_}" is a duplicate, or is given to another split than the study. Choose another item.'
            if id_ in known
            else f'no item has the id "{id_}". Correct it.'
            for id_ in named
            if id_ not in usable
        ],
    )
    examples = items.id.isin(trials.example_items).to_numpy()
    study = splits.study[~examples[splits.study]]
    if len(study) < (needed := trials.count + trials.practice + trials.attention_checks):
        raise InputError(
            f"{design.data.items}: too few items. Of {len(items):,}, the study's share is {len(study):,} and "
            f"calibration's {len(splits.calibration):,}, but each participant needs {needed}. "
            "Add items, or lower trials.count."
        )
    return Splits(splits.train, splits.tuning, splits.calibration, study, splits.duplicates)
