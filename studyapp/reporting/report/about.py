"""The parts of study.json that a report reads. Those that an older export lacks have defaults."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ml_core.errors import InputError
from ml_core.options import read_text
from ml_core.stats.layout import Layout
from studyapp.design.definition import Design


class Diagnosis(BaseModel):
    promised: float | None = None
    guarantee: str = ""
    coverage: float | None = None
    mean_size: float | None = None
    deferral_rate: float | None = None
    settings: dict[str, Any] = {}


class Pair(BaseModel):
    a: str
    b: str
    differs: float
    suggestion: str = ""  # only where they hardly differ


class Diagnostics(BaseModel):
    top1_accuracy: float | None = None
    conditions: dict[str, Diagnosis] = {}
    pairs: list[Pair] = []
    checks: list[str] = []
    concerns: list[str] = []
    notes: list[str] = []

    def of(self, condition: str) -> Diagnosis:
        return self.conditions.get(condition, Diagnosis())


class Build(BaseModel):
    classes: list[str] = []
    stimulus_kind: str = "item"
    splits: dict[str, int] = {}
    diagnostics: Diagnostics = Diagnostics()


class About(BaseModel):
    name: str
    version: int
    state: str
    final: bool | None = None  # whether no more answers can come
    simulated: bool = False
    design_hash: str = ""
    launched_at: str | None = None
    notes: list[str] = []
    design: Design
    build: Build = Build()

    @property
    def layout(self) -> Layout:
        """As designed: one block, in which each participant has one condition."""
        return Layout(dict.fromkeys(self.design.names, frozenset([""])), within=False)


def read_about(path: Path) -> About | None:
    if not path.is_file():
        return None
    try:
        return About.model_validate_json(read_text(path))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the whole file"
        raise InputError(
            f"{path.name}: is not as an export writes it ({place}: {problem['msg']}). Export again, or move it away."
        ) from None
