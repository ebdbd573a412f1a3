"""From a study's files to the model's outputs on its tuning, calibration and study items."""

from dataclasses import dataclass, replace

import numpy as np

from ml_core.advice import Cases, Evidence
from ml_core.data.sources import Sources
from ml_core.data.splits import Splits, assign_splits, unit_numbers
from ml_core.errors import InputError, refuse_problems
from ml_core.model import held_out_cases
from ml_core.seeds import stream
from studyapp.building.item_columns import check_pool, kept_columns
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
    if design.data.unit:
        calibration = _one_of_each_unit(calibration, design, sources)
    evidence = Evidence(classes, tuning, calibration, study, design.seed, sources.file, answers, design.data.unit)
    return Prepared(splits, evidence, training.model)


def _one_of_each_unit(cases: Cases, design: Design, sources: Sources) -> Cases:
    """The guarantees need independent cases, and the items of one unit are not."""
    order = stream(design.seed, "one of each unit").permutation(len(cases))
    _, firsts = np.unique(unit_numbers(cases.columns, design.data.unit)[order], return_index=True)
    chosen = np.isin(np.arange(len(cases)), order[firsts])
    what = f"calibration items not used, since another with the same {design.data.unit} is"
    sources.account.count(design.data.items, what, np.array(cases.ids)[~chosen].tolist())
    return cases.only(chosen)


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
    trials, items, unit = design.trials, sources.items, design.data.unit
    named = [*(trials.items if isinstance(trials.items, list) else []), *trials.example_items]
    splits = assign_splits(
        items, seed=design.seed, training=design.trains, reserved=named, unit=unit, held_out=design.held_out
    )
    sources.account.count(design.data.items, f"items moved to the split of others with the same {unit}", splits.moved)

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
    units, examples = unit_numbers(items, unit), items.id.isin(trials.example_items).to_numpy()
    given_away = splits.study[np.isin(units[splits.study], units[examples])]
    if listed := set(items.id.iloc[given_away]) & set(named) - set(trials.example_items):
        raise InputError(f'trials.items: "{min(listed)}" has the same {unit} as an example picture. Remove one.')
    mates = items.id.iloc[given_away[~examples[given_away]]].tolist()
    sources.account.count(design.data.items, f"items not shown, since an example has the same {unit}", mates)
    study = splits.study[~np.isin(splits.study, given_away)]
    summary = f"Of {len(items):,}, calibration's share is {len(splits.calibration):,} and the study's {len(study):,}"
    check_pool(design, items.iloc[study], kept_columns(sources), summary)
    return replace(splits, study=study)
