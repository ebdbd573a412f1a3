"""Signs that a model's outputs are not what their file claims. Only the labels and the numbers can show it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ml_core.errors import InputError

# Half precision is off by up to 0.0005 a row, and a table saved with three or four decimals by a little more.
SUM_TOLERANCE = 0.01 + 1e-9
FEWEST_TO_JUDGE = 50
STANDARD_ERRORS_FOR_A_SWAP = 4


def sums_to_one(sums: NDArray) -> NDArray[np.bool_]:
    return np.abs(sums - 1) <= SUM_TOLERANCE


def at_chance(answers: NDArray, labels: NDArray) -> bool:
    """Whether as many would be right, within three standard errors, if the answers were dealt at random."""
    if len(labels) < FEWEST_TO_JUDGE:
        return False
    chance = pd.Series(labels).value_counts(normalize=True).mul(pd.Series(answers).value_counts(normalize=True)).sum()
    return bool(np.mean(answers == labels) <= chance + 3 * np.sqrt(chance * (1 - chance) / len(labels)))


def refuse_probabilities_as_logits(values: NDArray, place: str) -> None:
    """A second softmax keeps every answer and flattens every confidence, so nothing later would show it."""
    if values.min() < 0:
        return
    sums, is_many = values.sum(axis=1), len(values) >= FEWEST_TO_JUDGE
    if sums_to_one(sums).all():
        raise InputError(
            f"{place}: holds probabilities, not logits, since every row sums to 1. Give it as probabilities instead."
        )
    if is_many and sums_to_one(sums / 100).all():
        raise InputError(
            f"{place}: holds percentages, not logits, since every row sums to 100. Divide them by 100, and give them "
            "as probabilities."
        )
    if is_many and values.max() <= 1:
        raise InputError(
            f"{place}: every number is from 0 to 1, so these are probabilities or similarities, not logits. Give the "
            "scores that go into the softmax, or make each row sum to 1 and give them as probabilities."
        )


def refuse_swapped_columns(answers: NDArray, labels: NDArray, place: str) -> None:
    """A weak model spreads its errors or piles them on a few classes. Only columns in another order trade classes.

    A label has moved to another column if each is the other's commonest partner.
    """
    pairs = pd.DataFrame({"label": labels, "answer": answers}).value_counts().reset_index()
    mutual = pairs[~pairs.label.duplicated() & ~pairs.answer.duplicated() & (pairs.label != pairs.answer)]
    traded = mutual[mutual.label.isin(mutual.answer) & mutual.answer.isin(mutual.label)]
    moved = traded["count"].sum() - len(traded)  # any label has a commonest answer, so its first item shows nothing
    right = pairs["count"][(pairs.label == pairs.answer) & pairs.label.isin(traded.label)].sum()
    if moved > 2 * right and moved - right > STANDARD_ERRORS_FOR_A_SWAP * np.sqrt(moved + right):
        examples = ", ".join(f'"{pair.label}" gets "{pair.answer}"' for pair in traded.head(3).itertuples())
        raise InputError(
            f"{place}: its columns are in another order than their names say. The model is right on "
            f"{np.mean(answers == labels):.1%} of the items, and whole classes look mixed up: {examples}. Name the "
            "columns in the model's own order. (Folders sort as text, so torchvision's is 0, 1, 10, 11, 2.)"
        )


def refuse_assumed_order(answers: NDArray, labels: pd.Series, place: str) -> None:
    """For a matrix without ids or classes, where less doubt is enough."""
    answered = pd.DataFrame({"label": labels.to_numpy(), "answer": answers}).dropna()
    commonest = answered.groupby("label").answer.agg(lambda given: given.mode().iloc[0])
    swapped = [
        label for label, answer in commonest.items() if answer != label and commonest.get(answer, answer) != answer
    ]
    if at_chance(answered.answer.to_numpy(), answered.label.to_numpy()) or _mostly_elsewhere(answered, swapped):
        right = (answered.label == answered.answer).mean()
        raise InputError(
            f"{place}: in the order assumed (the items' own, and sorted labels) the model is right on {right:.1%} "
            "of the items, and whole classes look mixed up. Save it as .npz, with arrays ids and classes."
        )


def _mostly_elsewhere(answered: pd.DataFrame, labels: list[str]) -> bool:
    """Whether ten or more items of one of these labels get, for the most part, one and the same other answer."""
    groups = answered[answered.label.isin(labels)].groupby("label").answer
    return any(len(given) >= 10 and given.value_counts(normalize=True).iloc[0] > 0.5 for _, given in groups)
