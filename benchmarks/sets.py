"""Calibrating and predicting with ml_core.sets, its input checks on, beside TorchCP and MAPIE."""

import resource
import sys
import tracemalloc
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from importlib.util import find_spec
from multiprocessing import get_context
from typing import Any, NamedTuple
from unittest.mock import MagicMock

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import softmax

from benchmarks.measuring import Row, best, duration, table, times
from ml_core import sets

LARGE, SMALL = (25_000, 1000), (5000, 100)
SPREADS = {"typical": 6.0, "diffuse": 2.0, "flat": 0.0, "tied": 6.0}  # of the logits
PEER_METHODS = {"LAC": sets.LAC(), "APS": sets.APS(), "RAPS": sets.RAPS(lam=0.01, k_reg=5)}


class Halves(NamedTuple):
    calibration: np.ndarray
    labels: np.ndarray
    test: np.ndarray


def outputs(cases: int, classes: int, kind: str = "typical") -> tuple[np.ndarray, np.ndarray]:
    """A calibrated model's float32 probabilities, and labels. Tied rows are the votes of 50 trees."""
    rng = np.random.default_rng(0)
    probabilities, labels = np.empty((cases, classes), np.float32), np.empty(cases, int)
    for start in range(0, cases, 250):  # in pieces, so that making the data sets no peak of memory
        logits = SPREADS[kind] * rng.standard_normal((250, classes))
        rows = softmax(logits, axis=1)
        labels[start : start + 250] = (rows.cumsum(axis=1)[:, :-1] < rng.random((250, 1))).sum(axis=1)
        probabilities[start : start + 250] = rng.multinomial(50, rows) / 50 if kind == "tied" else rows
    return probabilities, labels


def halves(cases: int, classes: int, kind: str = "typical") -> Halves:
    probabilities, labels = outputs(2 * cases, classes, kind)
    return Halves(probabilities[:cases], labels[:cases], probabilities[cases:])


def setwise(name: str, data: Halves) -> Callable[[], Any]:
    rng = np.random.default_rng(1)
    if name == "dual risk":
        scores, right = rng.random((3, len(data.labels))), rng.random(len(data.labels)) < 0.97
        dual = sets.DualRisk(sets.deferral_grid(scores[0]))
        return lambda: dual.calibrate(data.calibration, data.labels, scores[1], right, 0).predict(data.test, scores[2])
    if name.startswith("RCPS-LD"):
        distances = squareform(pdist(rng.standard_normal((data.test.shape[1], 8))))
        method = sets.RCPSLD(mu=float(name.split()[-1]), dissimilarity=distances)
    else:
        method = (PEER_METHODS | {"RCPS": sets.RCPS()})[name]
    return lambda: method.calibrate(data.calibration, data.labels, rng=0).predict(data.test)


@cache
def import_torchcp() -> Any:
    """Its losses and its graph and language parts import heavy packages that nothing timed here uses."""
    sys.modules.update({name: MagicMock() for name in ("torchsort", "torchcp.graph", "torchcp.llm")})
    from torchcp import classification

    return classification


def torchcp(name: str, data: Halves) -> Callable[[], Any]:
    import torch

    library, settings = import_torchcp(), {"penalty": 0.01, "kreg": 5} if name == "RAPS" else {}
    calibration, labels, test = map(torch.from_numpy, data)

    def run() -> Any:
        predictor = library.SplitPredictor(getattr(library, name)(score_type="identity", **settings))
        predictor.calculate_threshold(calibration, labels, 0.1)
        return predictor.predict_with_logits(test)

    return run


def mapie(name: str, data: Halves) -> Callable[[], Any]:
    from mapie.classification import SplitConformalClassifier
    from sklearn.base import BaseEstimator, ClassifierMixin

    class Given(ClassifierMixin, BaseEstimator):
        def fit(self, probabilities: np.ndarray, labels: None = None) -> "Given":
            self.classes_ = np.arange(probabilities.shape[1])
            return self

        def predict_proba(self, probabilities: np.ndarray) -> np.ndarray:
            return probabilities

        def predict(self, probabilities: np.ndarray) -> np.ndarray:
            return probabilities.argmax(axis=1)

    def run() -> Any:
        model = SplitConformalClassifier(Given().fit(data.test), 0.9, name.lower(), prefit=True, random_state=0)
        return model.conformalize(data.calibration, data.labels).predict_set(data.test)

    return run


def extra_megabytes(library: Callable, name: str) -> float:
    """How far the work raises the peak resident memory of a fresh process."""
    warnings.simplefilter("ignore")
    library(name, halves(*SMALL))()
    run = library(name, halves(*LARGE))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    run()
    unit = 1 if sys.platform == "darwin" else 1024
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * unit / 1e6


def memory() -> list[Row]:
    """This comes first: a child process starts from its parent's peak."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        used = {
            name: [pool.submit(extra_megabytes, library, name).result() for library in (setwise, torchcp)]
            for name in ("APS", "RAPS")
        }
    return [
        {"Work": f"{name}, {size(LARGE)}", "Setwise": f"{ours:.0f} MB", "TorchCP": f"{theirs:,.0f} MB"}
        | {"Ratio": times(theirs / ours)}
        for name, (ours, theirs) in used.items()
    ]


def against_peers(shapes: list[tuple[int, int]]) -> list[Row]:
    rows = []
    for shape in shapes:
        data = halves(*shape)
        for name in PEER_METHODS:
            ours, *theirs = (best(library(name, data)) for library in (setwise, torchcp, mapie))
            taken = {"Setwise": duration(ours), "TorchCP": duration(theirs[0]), "MAPIE": duration(theirs[1])}
            rows.append({"Work": f"{name}, {size(shape)}", **taken, "Ratio": times(min(theirs) / ours)})
    return rows


def many_splits(splits: int = 1000) -> list[Row]:
    (probabilities, labels), rng, rows = outputs(10_000, 100), np.random.default_rng(2), []

    def one_by_one(library: Callable, name: str, count: int) -> None:
        for _ in range(count):
            first, second = np.split(rng.permutation(len(labels)), 2)
            library(name, Halves(probabilities[first], labels[first], probabilities[second]))()

    for name in ("APS", "RAPS"):
        trial = {library: best(partial(one_by_one, library, name, 3)) for library in (torchcp, mapie)}
        peer = min(trial, key=trial.get)
        ours = best(partial(sets.repeated_splits, PEER_METHODS[name], probabilities, labels, splits, 0))
        theirs = best(partial(one_by_one, peer, name, splits))
        taken = {"Setwise": duration(ours), "Faster peer": f"{duration(theirs)} ({peer.__name__})"}
        rows.append({"Work": f"{name}, {splits:,} splits of 10,000 × 100", **taken, "Ratio": times(theirs / ours)})
    return rows


def other_methods_and_rows(shapes: list[tuple[int, int]]) -> list[Row]:
    rows = []
    for shape in shapes:
        for kind in SPREADS:
            data = halves(*shape, kind)
            names = ["RAPS", "RCPS", "dual risk", "RCPS-LD, mu = 2", "RCPS-LD, mu = -2"]
            taken = {name: duration(best(setwise(name, data))) for name in names}
            rows.append(
                {"Rows": f"{kind}, {size(shape)}", "TorchCP RAPS": duration(best(torchcp("RAPS", data))), **taken}
            )
    return rows


def growth() -> list[Row]:
    rows, inputs = [], [halves(cases, 100) for cases in (25_000, 250_000)]
    for name in ["LAC", "RAPS", "RCPS", "RCPS-LD, mu = 2", "dual risk"]:
        runs = [setwise(name, data) for data in inputs]
        # Both are timed over the same length, since the best of many short runs would flatter the small one.
        small, large = best(lambda run=runs[0]: [run() for _ in range(10)]) / 10, best(runs[1])
        few, many = map(peak_allocation, runs)
        rows.append(
            {"Ten times 25,000 + 25,000 × 100": name, "Time": f"{large / small:.1f}×", "Memory": f"{many / few:.1f}×"}
        )
    return rows


def peak_allocation(run: Callable[[], Any]) -> int:
    tracemalloc.start()
    run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def size(shape: tuple[int, int]) -> str:
    return f"{shape[0]:,} + {shape[0]:,} × {shape[1]:,}"


def tables(options: Namespace) -> Iterator[str]:
    if not find_spec("torchcp"):
        sys.exit("TorchCP is missing. Run: pip install --no-deps torchcp==1.2.1")
    warnings.simplefilter("ignore")
    shapes = [SMALL] if options.small else [SMALL, LARGE]
    if not options.small:
        yield table(memory())
    yield table(against_peers(shapes))
    yield table(other_methods_and_rows(shapes))
    if not options.small:
        yield table(many_splits())
        yield table(growth())
