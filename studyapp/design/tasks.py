"""What an answer is: how it is checked, scored and covered by advice."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict


class LabelTask(BaseModel):
    """The answer is one of the labels."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["label"] = "label"
    labels: list[str]  # in alphabetical order

    @cached_property
    def positions(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.labels)}

    def accepts(self, answer: str, *, within: Sequence[str] = ()) -> bool:
        """`within` is the advice that answers are limited to, if any."""
        return answer in (within or self.positions)

    def score(self, answer: str, truth: str) -> float:
        """1 for an answer that counts as right, and otherwise 0. It is stored with the answer."""
        return float(answer == truth)

    def covers(self, advice: Sequence[str], answer: str) -> bool:
        return answer in advice
