"""The pool of items that participants see: their rows, and any list that everyone shares."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ml_core.advice import Advice, Evidence, difficulty
from ml_core.data.splits import unit_numbers
from ml_core.errors import InputError
from ml_core.item_lists import Candidates, Seen
from ml_core.seeds import stream
from studyapp.design.definition import Design
from studyapp.design.trials import PUBLISHED_DEFERRED_SHARE
from studyapp.models import Item


def pool_items(design: Design, evidence: Evidence, advice: Mapping[str, Advice], columns: list[str]) -> list[Item]:
    """Unsaved rows, one for each study case and in that order, still without their stimuli."""
    study, classes = evidence.study, evidence.classes
    entropy = difficulty(study.probabilities)
    ranks = np.argsort(np.argsort(entropy, kind="stable"))
    median, top1 = np.median(entropy), study.top1
    confidence_shown = any(condition.show_confidence for condition in design.conditions)
    names = np.array(classes, object)
    cells = {name: study.columns[name].tolist() for name in columns}

    def item(at: int) -> Item:
        row = study.probabilities[at]
        likeliest = (-row).argsort(kind="stable")
        sets = [None if given.deferred[at] else likeliest[given.sets[at][likeliest]] for given in advice.values()]
        probabilities: dict[str, float] = {}
        for labels in sets:
            if confidence_shown and labels is not None:
                probabilities.update(zip(names[labels], row[labels].tolist(), strict=True))
        return Item(
            rank=int(ranks[at]),
            name=study.ids[at],
            label=classes[study.labels[at]],
            entropy=float(entropy[at]),
            difficult=bool(entropy[at] > median),
            model_label=classes[top1[at]],
            advice=[None if labels is None else names[labels].tolist() for labels in sets],
            probabilities=probabilities,
            columns={name: column[at] for name, column in cells.items()},
        )

    return [item(at) for at in range(len(entropy))]


def shared_list(
    design: Design, evidence: Evidence, advice: Mapping[str, Advice], items: list[Item]
) -> list[int] | None:
    """The ranks of the items that everyone gets, or None if each participant gets a list of their own."""
    rule, rng = design.trials.items, stream(design.seed, "shared list")
    if rule == "random":
        return None
    if isinstance(rule, list):
        ranks = {item.name: item.rank for item in items}
        return [ranks[name] for name in rule]
    table = evidence.study.columns.set_axis([item.rank for item in items]).sort_index()
    seen = Seen(unit_numbers(table, design.data.unit))
    if rule == "common":
        return Candidates.of(table, design.trials.balance).draw(design.trials.count, seen, rng)
    usable = np.zeros(len(items), bool)
    for at in stream(design.seed, "one of each unit").permutation(len(items)):
        usable[at] = seen.add(items[at].rank)
    return [items[at].rank for at in _published_selection(design, evidence, advice, usable, rng)]


def _published_selection(
    design: Design,
    evidence: Evidence,
    advice: Mapping[str, Advice],
    usable: NDArray[np.bool_],
    rng: np.random.Generator,
) -> NDArray[np.intp]:
    """As in the original D-RAPS study. It favours D-RAPS by construction."""
    raps, d_raps = (next(advice[c.name] for c in design.conditions if c.advice == kind) for kind in ("raps", "d-raps"))
    truth = np.arange(len(evidence.study.labels)), evidence.study.labels
    smaller = d_raps.sets.sum(axis=1) < raps.sets.sum(axis=1)
    deferred = round(PUBLISHED_DEFERRED_SHARE * design.trials.count)
    groups = {
        "where both sets hold the truth and D-RAPS's is smaller": (
            usable & raps.sets[truth] & d_raps.sets[truth] & smaller,
            design.trials.count - deferred,
        ),
        "that D-RAPS defers and RAPS misses": (usable & d_raps.deferred & ~raps.sets[truth], deferred),
    }
    for kind, (eligible, wanted) in groups.items():
        if eligible.sum() < wanted:
            raise InputError(
                f'trials.items: "published-d-raps" needs {wanted} items {kind}, and there are {eligible.sum()}. '
                'Add items, or use "random".'
            )
    return np.concatenate(
        [rng.choice(np.flatnonzero(eligible), wanted, replace=False) for eligible, wanted in groups.values()]
    )
