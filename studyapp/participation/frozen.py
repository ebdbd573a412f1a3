"""A version as the participant path needs it. A version never changes, so each process reads it once."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd
from markdown_it import MarkdownIt

from ml_core.data.splits import unit_numbers
from ml_core.item_lists import Candidates, Ranks
from studyapp.design.conditions import ConditionDesign
from studyapp.design.definition import Design
from studyapp.design.instructions import instructions
from studyapp.design.wording import Wording
from studyapp.models import Item, Version

_markdown = MarkdownIt("commonmark", {"html": False}).enable("table")


class Frozen:
    def __init__(self, version: Version) -> None:
        self.id, self.study_id, self.build = version.pk, version.study_id, version.build
        self.number = version.number
        self.design = Design.model_validate(version.design)
        self.labels: list[str] = self.build["classes"]
        self.label_order = {label: position for position, label in enumerate(self.labels)}
        self.pool_size: int = self.build["splits"]["study"]
        self.arms = {row.pk: Arm(self, row.pk, row.position) for row in version.conditions.all()}

    @cached_property
    def wording(self) -> dict[str, str]:
        return page_wording(self.design.wording)

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.of(self._pool, self.design.trials.balance)

    @cached_property
    def units(self) -> Ranks | None:
        return unit_numbers(self._pool, self.design.data.unit) if self.design.data.unit else None

    @cached_property
    def _pool(self) -> pd.DataFrame:
        """By rank, the item columns that lists depend on. Most studies have none, and then no item is read."""
        names = {*self.design.trials.balance, *filter(None, [self.design.data.unit])}
        if not names:
            return pd.DataFrame(index=range(self.pool_size))
        rows = Item.objects.filter(version_id=self.id).order_by("rank").values_list("name", "label", "columns")
        cells = ({"id": id_, "label": label} | columns for id_, label, columns in rows.iterator())
        return pd.DataFrame([{name: row[name] for name in names} for row in cells])


@dataclass(frozen=True)
class Arm:
    """One condition of a frozen version."""

    version: Frozen
    condition_id: int
    position: int

    @property
    def condition(self) -> ConditionDesign:
        return self.version.design.conditions[self.position]

    @property
    def closing_ratings(self) -> list[str]:
        """A condition without advice is asked about neither utility nor trust."""
        overall = ["confidence", "utility"] if self.version.design.trials.ratings == "end" else []
        return [name for name in [*overall, "trust"] if self.condition.shows_labels or name == "confidence"]

    @cached_property
    def protocol(self) -> dict[str, Any]:
        """What the page needs in order to run this condition. It holds neither its name nor any right answer."""
        design, build = self.version.design, self.version.build
        coverage = build["diagnostics"]["conditions"][self.condition.name]["coverage"]
        return {
            "wording": self.version.wording,
            "instructions": _markdown.render("\n\n".join(instructions(design, self.condition, coverage))),
            "comprehension": [question.model_dump(exclude={"answer"}) for question in design.comprehension],
            "stimulus_kind": build["stimulus_kind"],
            "examples": build["examples"],
            "seconds": design.trials.seconds,
            "smooth": design.trials.smooth,
            "trial_ratings": design.trials.ratings == "trial",
            "timing": self.condition.timing,
            "answer_from": self.condition.answer_from,
            "closing_ratings": self.closing_ratings,
            "survey": [question.model_dump() for question in design.survey],
        }


def page_wording(wording: Wording) -> dict[str, str]:
    """The texts that the page uses, with Markdown as HTML. The instructions are left to each arm."""
    return {
        key: _markdown.render(text) if Wording.is_markdown(key) else text
        for key, text in wording
        if key == "instructions_title" or not key.startswith("instructions")
    }


@lru_cache(maxsize=64)
def frozen(version_id: int) -> Frozen:
    return Frozen(Version.objects.get(pk=version_id))
