"""A made-up study on 100 classes, and its export. The analysis benchmark uses it too."""

import json

import numpy as np
import pandas as pd

from ml_core.item_lists import stratified_lists
from ml_core.stats.simulation import Behaviour, Pool, Shown, Traits, respond

CLASSES = np.array([f"class_{number:02}" for number in range(100)], dtype=object)
CONDITIONS = ("none", "top1", "raps", "d-raps")


def example_items(count=4000):
    """A pool, and each condition's advice: sets grow with difficulty, and the hardest fifth is deferred."""
    rng = np.random.default_rng(0)
    difficulty = rng.random(count)
    ranking = rng.permuted(np.tile(np.arange(len(CLASSES)), (count, 1)), axis=1)
    truth = ranking[np.arange(count), np.minimum(rng.geometric(1 - 0.75 * difficulty**1.5) - 1, 99)]
    sizes = {"none": 0, "top1": 1, "raps": 1 + 8 * difficulty**3, "d-raps": 1 + 5 * difficulty**3}
    advice = {
        name: Shown.of(
            [row[: int(size)] for row, size in zip(ranking, np.broadcast_to(sizes[name], count), strict=True)],
            (difficulty > 0.8) & (name == "d-raps"),
        )
        for name in CONDITIONS
    }
    return Pool(truth, difficulty, ranking[:, 0], len(CLASSES)), advice


def example_export(*, per_condition=30, count=15, practice=2, items=4000, seed=0, **behaviour):
    """The tables of trials.csv and participants.csv. People in top1 answer once before they see the advice."""
    pool, advice = example_items(items)
    rng, trials, people = np.random.default_rng(seed), [], []
    for position, (name, shown) in enumerate(advice.items()):
        lists = stratified_lists(items, count + practice, rng, people=per_condition)
        answers = respond(Behaviour(**behaviour), pool, shown, pool.by_difficulty[lists], rng)
        ids = np.array([f"p{position * per_condition + at:05}" for at in range(per_condition)], dtype=object)
        item, final, number = pool.by_difficulty[lists].ravel(), answers.final.ravel(), np.arange(count + practice)
        bags = zip(shown.sets.start, shown.sets.size, strict=True)
        sets = np.array(["|".join(sorted(CLASSES[shown.sets.labels[at : at + n]])) for at, n in bags], dtype=object)
        holders = [np.where(advice[other].holds(item, final), other, "") for other in CONDITIONS]
        columns = {
            "participant": ids.repeat(len(number)),
            "condition": name,
            "trial": np.tile(number + 1, per_condition),
            "practice": np.tile(number < practice, per_condition).astype(int),
            "item": [f"test{at:05}" for at in item],
            "label": CLASSES[pool.labels[item]],
            "answer": CLASSES[final],
            "correct": (final == pool.labels[item]).astype(int),
            "advice": sets[item],
            "deferred": shown.deferred[item].astype(int),
            "confidence": answers.confidence.ravel(),
            "utility": np.where(sets[item] != "", answers.utility.ravel(), np.nan),
            "ms": answers.ms.ravel(),
            "difficulty": np.where(pool.difficulty[item] > np.median(pool.difficulty), "difficult", "easy"),
            "deferred_by": np.where(advice["d-raps"].deferred[item], "d-raps", ""),
            "model_label": CLASSES[pool.model_labels[item]],
            "entropy": pool.difficulty[item],
            "answer_in": ["|".join(filter(None, row)) for row in zip(*holders, strict=True)],
            "initial_answer": CLASSES[answers.first.ravel()] if name == "top1" else "",
            "initial_confidence": answers.first_confidence.ravel() if name == "top1" else np.nan,
            "initial_ms": 1500 if name == "top1" else np.nan,
        }
        trials.append(
            pd.DataFrame(columns | {"advice_requested": "", "focus_losses": 0, "repeated": 0, "simulated": 0})
        )
        trust = np.nan if name == "none" else answers.trust
        facts = {"version": 1, "status": "finished", "excluded": 0, "trust": trust, "exclusion_reason": ""}
        facts |= {"simulated": 0, "seconds": answers.ms.sum(axis=1) / 1000, "checks_failed": 0, "flags": ""}
        people.append(pd.DataFrame({"participant": ids, "condition": name} | facts))
    return pd.concat(trials, ignore_index=True), pd.concat(people, ignore_index=True)


def export_with_blocks(groups, *, per_group=12, count=6, advice=None, seed=0, **behaviour):
    """The tables of trials.csv and participants.csv. `groups` maps each group's blocks to their conditions."""
    pool, usual_advice = example_items(600)
    advice = advice or usual_advice
    rng, trials, people = np.random.default_rng(seed), [], []
    for group, blocks in groups.items():
        ids = np.array([f"{group}-{at:03}" for at in range(per_group)], dtype=object)
        runs = [(block, name) for block, names in blocks.items() for name in names]
        lists = rng.permuted(stratified_lists(600, count * len(runs), rng, people=per_group), axis=1)
        traits = Traits(per_group, rng)
        for at, ((block, name), items) in enumerate(zip(runs, np.split(lists, len(runs), axis=1), strict=True)):
            shown = advice[name]
            answers = respond(Behaviour(**behaviour), pool, shown, items, rng, traits=traits)
            item, final = items.ravel(), answers.final.ravel()
            sets = [shown.sets.labels[shown.sets.start[each] :][: shown.sets.size[each]] for each in item]
            columns = {
                "participant": ids.repeat(count),
                "block": block,
                "condition": name,
                "trial": np.tile(at * count + np.arange(count) + 1, per_group),
                "item": item,
                "label": CLASSES[pool.labels[item]],
                "answer": CLASSES[final],
                "correct": (final == pool.labels[item]).astype(int),
                "advice": ["|".join(CLASSES[labels]) for labels in sets],
                "deferred": shown.deferred[item].astype(int),
                "confidence": answers.confidence.ravel(),
                "utility": np.where(shown.sets.size[item] > 0, answers.utility.ravel(), np.nan),
                "ms": answers.ms.ravel(),
            }
            trials.append(pd.DataFrame(columns))
        people.append(pd.DataFrame({"participant": ids, "condition": group, "group": group, "status": "finished"}))
    trials = pd.concat(trials, ignore_index=True)
    item, answer = trials.item.to_numpy(), np.searchsorted(CLASSES, trials.answer)
    names = trials.condition.unique()
    holds = np.array([advice[name].holds(item, answer) for name in names])
    defers = np.array([advice[name].deferred[item] for name in names])
    trials["answer_in"] = ["|".join(names[column]) for column in holds.T]
    trials["deferred_by"] = ["|".join(names[column]) for column in defers.T]
    return trials, pd.concat(people, ignore_index=True)


def example_about(*, analysis=None, **changes):
    """The contents of study.json."""
    conditions = [
        {"name": "none", "advice": "none"},
        {"name": "top1", "advice": "top1", "timing": "after-answer"},
        {"name": "raps", "advice": "raps", "alpha": 0.1},
        {"name": "d-raps", "advice": "d-raps", "alpha": 0.1, "deferral_rate": 0.2},
    ]
    promise = {"promised": 0.9, "guarantee": "The set holds the true label 90% of the time.", "coverage": 0.912}
    diagnostics = {
        "top1_accuracy": 0.7,
        "conditions": {"raps": promise, "d-raps": promise | {"deferral_rate": 0.2}},
        "notes": ["The least confident items are deferred."],
    }
    return {
        "name": "animals",
        "version": 1,
        "state": "closed",
        "simulated": False,
        "design_hash": "5f" * 32,
        "launched_at": "2025-03-01T10:00:00+00:00",
        "design": {
            "name": "animals",
            "seed": 1,
            "data": {"items": "items.csv"},
            "model": {"probabilities": "probabilities.csv"},
            "trials": {"count": 15, "practice": 2, "items": "random"},
            "recruitment": {"via": "prolific", "per_condition": 30},
            "analysis": analysis or {},
            "conditions": conditions,
        },
        "build": {
            "classes": list(CLASSES),
            "stimulus_kind": "image",
            "splits": {"train": 0, "tuning": 2000, "calibration": 4000, "study": 4000},
            "diagnostics": diagnostics,
        },
    } | changes


def save_export(folder, trials, people=None, about=None):
    """Returns the path of trials.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    trials.to_csv(folder / "trials.csv", index=False, encoding="utf-8-sig")
    if people is not None:
        people.to_csv(folder / "participants.csv", index=False, encoding="utf-8-sig")
    if about is not None:
        (folder / "study.json").write_text(json.dumps(about))
    return folder / "trials.csv"
