"""A [[conditions]] table: one kind of advice from `ml_core.advice`, and how it is put to the participant."""

from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, create_model, field_validator, model_validator

from ml_core.advice import ADVICE, AdviceOptions
from ml_core.errors import suggestion
from ml_core.options import Options


class Presentation(Options):
    name: str = Field(min_length=1, max_length=60, description="What reports call it. Participants never see it.")
    timing: Literal["at-once", "on-request", "after-answer"] = Field("at-once", description="When advice appears.")
    answer_from: Literal["all", "set"] = Field("all", description="Whether answers are limited to the advised labels.")
    show_confidence: bool = Field(False, description="Show the model's probability beside each advised label.")
    order: Literal["alphabetical", "rank", "random"] = Field(
        "alphabetical", description="The order of the advised labels. Rank order gives away the Top-1."
    )

    @field_validator("name")
    @classmethod
    def _joinable(cls, name: str) -> str:
        if "|" in name or not name.isprintable():
            raise ValueError("exports join names with |, so a name cannot hold that or a line break. Rename it.")
        return name


class ConditionDesign(Presentation, AdviceOptions):
    """The base of one class for each kind of advice, so that all of a condition's keys sit in one flat table."""

    @model_validator(mode="after")
    def _presentation_fits(self) -> Self:
        if not self.shows_labels and (self.timing, self.answer_from) != ("at-once", "all"):
            raise ValueError("timing and answer_from need advice to apply to. Remove them.")
        if self.answer_from == "set" and self.timing == "on-request":
            raise ValueError('answer_from = "set" cannot go with advice that may never be requested. Change one.')
        return self

    @property
    def presentation(self) -> dict[str, Any]:
        return self.model_dump(include=Presentation.model_fields.keys() - {"name"})

    @property
    def method(self) -> AdviceOptions:
        """The advice alone, which must not depend on the condition's name or presentation."""
        kind = ADVICE[self.advice]
        return kind.model_construct(**{key: getattr(self, key) for key in kind.model_fields})


@cache
def condition_class(advice: str) -> type[ConditionDesign]:
    bases: Any = (ADVICE[advice], ConditionDesign)
    return create_model(f"{ADVICE[advice].__name__}Condition", __base__=bases)


def _parse(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    advice = str(data.get("advice", ""))
    if advice not in ADVICE:
        problem = f'unknown advice "{advice}"' if "advice" in data else "the key advice is required"
        raise ValueError(f"{problem}. {suggestion(advice, ADVICE)}")
    return condition_class(advice).model_validate({"name": advice} | data)


AnyCondition = Annotated[SerializeAsAny[ConditionDesign], BeforeValidator(_parse)]
