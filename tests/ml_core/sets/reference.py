"""The definitions, written as plainly as possible, and data to try them on."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.special import softmax

SHAPES = ["peaked", "diffuse", "votes", "one-hot", "uniform", "repeated"]


def adaptive_scores(probabilities, u, lam=0.0, k_reg=0):
    scores = np.empty(probabilities.shape)
    for row, values in enumerate(probabilities.astype(np.float64).tolist()):
        ahead = 0.0
        for rank, label in enumerate(sorted(range(len(values)), key=lambda label: -values[label]), start=1):
            score = ahead + u[row] * values[label] if values[label] else max(ahead, 1.0)
            scores[row, label] = score + lam * max(0, rank - k_reg)
            ahead += values[label]
    return scores


def quantile(scores, alpha):
    k = math.ceil((len(scores) + 1) * (1 - Fraction(str(alpha))))
    return sorted(scores)[k - 1] if k <= len(scores) else math.inf


def shaped_levels(row, distances, mu):
    others = np.array([np.delete(line, at) for at, line in enumerate(distances)])
    unit = (np.median(others) - np.median(others.min(axis=1))) or np.ptp(others) or 1
    weight, far = (2.9, max) if mu > 0 else (2.1, np.mean)
    order = [int(row.argmax())]
    while len(order) < len(row):
        values = {
            j: math.log(float(row[j]) + 2**-126) - weight * mu * far(distances[j, order[:5]]) / unit
            for j in range(len(row))
            if j not in order
        }
        order.append(next(j for j in values if values[j] > max(values.values()) - 1e-9))
    levels = np.empty(len(row))
    levels[order] = sorted(row, reverse=True)
    return levels


def model(cases, classes, seed=0, spread=3.0):
    """A calibrated model's probabilities, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    logits = spread * rng.standard_normal((cases, classes))
    return softmax(logits, axis=1), (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def awkward_model(shape, cases, classes, seed, dtype=np.float64):
    rng = np.random.default_rng(seed)
    probabilities, labels = model(cases, classes, seed, spread=1 if shape == "diffuse" else 6)
    probabilities = {
        "votes": rng.multinomial(10, probabilities) / 10,
        "one-hot": np.eye(classes)[probabilities.argmax(axis=1)],
        "uniform": np.full_like(probabilities, 1 / classes),
        "repeated": probabilities[rng.integers(2, size=cases)],
    }.get(shape, probabilities)
    return probabilities.astype(dtype), labels


def distances(classes, seed=0):
    return squareform(pdist(np.random.default_rng(seed).standard_normal((classes, 3))))


def covered(sets, labels):
    return sets[np.arange(len(labels)), labels]


def models(classes=(2, 3, 10, 40, 300)):
    return st.builds(
        awkward_model,
        shape=st.sampled_from(SHAPES),
        cases=st.integers(25, 60),
        classes=st.sampled_from(classes),
        seed=st.integers(0, 10**6),
        dtype=st.sampled_from([np.float16, np.float32, np.float64]),
    )
