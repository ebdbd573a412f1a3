import numpy as np
import pandas as pd
import pytest

from ml_core.advice import Cases, ModelOutputs
from tests.ml_core.sets.reference import model

CLASSES = ["ant", "bee", "cat", "dog", "eel", "fox"]


def cases(name, count, seed, spread):
    probabilities, labels = model(count, len(CLASSES), seed, spread)
    columns = pd.DataFrame({"site": np.where(np.arange(count) % 3, "north", "south")}, index=np.arange(count)[::-1])
    ids = [f"{name}{row}" for row in range(count)]
    return Cases(ids, probabilities, labels, expert_correct=np.full(count, 0.98), columns=columns)


@pytest.fixture
def make_outputs(tmp_path):
    """A calibrated model of six classes. Files are looked for in `tmp_path`, which has a hierarchy and some sets."""
    groups = ["insect", "insect", "mammal", "mammal", "fish", "mammal"]
    pd.DataFrame({"label": CLASSES, "group": groups}).to_csv(tmp_path / "hierarchy.csv", index=False)

    def make(tuning=1000, calibration=3000, study=3000, spread=2.0):
        sizes = {"t": tuning, "c": calibration, "s": study}
        splits = [cases(name, count, seed, spread) for seed, (name, count) in enumerate(sizes.items())]
        pd.DataFrame({"id": splits[2].ids, "set": "ant|dog"}).to_csv(tmp_path / "sets.csv", index=False)
        return ModelOutputs(CLASSES, *splits, seed=1, path=tmp_path.joinpath)

    return make


@pytest.fixture
def model_outputs(make_outputs):
    return make_outputs()
