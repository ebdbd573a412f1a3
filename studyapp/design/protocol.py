"""The parts of a study file that shape what a participant does."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ml_core.errors import suggestion
from ml_core.options import Options

LOWEST_RATING, HIGHEST_RATING = 1, 10
RATINGS = ("trust", "confidence", "utility")
LIST_RULES = ("random", "common", "published-d-raps")
# The original D-RAPS study showed twelve kept items and three deferred ones.
PUBLISHED_DEFERRED_SHARE = 0.2


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name):
        raise ValueError(f"{name[:80]!r} cannot be used. Use up to 60 letters, digits, - and _.")
    return name


Name = Annotated[str, AfterValidator(_plain_name)]


def _ids_as_text(value: Any) -> Any:
    return [str(entry) for entry in value] if isinstance(value, list) else value


def _list_rule(value: Any) -> Any:
    if not isinstance(value, list) and value not in LIST_RULES:
        raise ValueError(f'unknown rule "{value}". {suggestion(str(value), LIST_RULES)} A list of ids works too.')
    return _ids_as_text(value)


Ids = Annotated[list[str], BeforeValidator(_ids_as_text)]


class Trials(Options):
    count: int = Field(15, ge=1, le=2000, description="Trials that count, for each participant.")
    practice: int = Field(2, ge=0, le=100, description="Practice trials before them.")
    items: Annotated[str | list[str], BeforeValidator(_list_rule)] = Field(
        "random", description="random (a list each), common (one for all), published-d-raps, or a list of ids."
    )
    balance: list[str] = Field([], description="Item columns, such as label, whose values get equal shares of a list.")
    attention_checks: int = Field(0, ge=0, le=20, description="Extra trials that say which label to choose.")
    practice_feedback: bool = Field(True, description="Show the right label after each practice trial.")
    feedback: bool = Field(False, description="Show the right label after each trial that counts.")
    seconds: float | None = Field(None, gt=0, le=3600, description="Hide the item after this long.")
    ratings: Literal["trial", "end"] = Field("trial", description="When to ask for confidence and utility.")
    smooth: bool = Field(False, description="Blur small images as they are enlarged, instead of showing their pixels.")
    examples: bool = Field(False, description="Show an example picture beside each label.")
    example_items: Ids = Field([], description="Ids of the example pictures, in place of the model's surest.")

    @model_validator(mode="before")
    @classmethod
    def _count_listed_items(cls, data: Any) -> Any:
        listed = isinstance(data, dict) and isinstance(data.get("items"), list)
        return {"count": len(data["items"])} | data if listed else data

    @model_validator(mode="after")
    def _list_fits(self) -> Self:
        if isinstance(self.items, list) and not self.count == len(self.items) == len(set(self.items)):
            raise ValueError(f"count is {self.count}, but items has {len(set(self.items))} different ids. Mend one.")
        if self.balance and self.hand_picked:
            raise ValueError('balance is for lists that are drawn. Remove it, or set items to "random" or "common".')
        if both := set(self.items if isinstance(self.items, list) else []) & set(self.example_items):
            raise ValueError(f'"{min(both)}" is both a trial and an example, which gives its label away. Remove one.')
        return self

    @property
    def hand_picked(self) -> bool:
        """A hand-picked list is no sample of the items, so the measured hit rate does not describe it."""
        return self.items not in ("random", "common")


class ComprehensionQuestion(Options):
    question: str = Field(min_length=1, description="What is asked.")
    choices: list[str] = Field(min_length=2, description="The possible answers.")
    answer: str = Field(description="The right one, as it is written among the choices.")

    @model_validator(mode="after")
    def _answer_is_a_choice(self) -> Self:
        if self.answer not in self.choices:
            raise ValueError(f'the answer "{self.answer}" is not a choice. {suggestion(self.answer, self.choices)}')
        return self


class SurveyQuestion(Options):
    name: Name = Field(description="Its column in participants.csv is survey_NAME.")
    question: str = Field(min_length=1, description="What is asked.")
    kind: Literal["scale", "choice", "text"] = Field("scale", description="A rating, one of choices, or free text.")
    choices: list[str] = Field([], description="For a choice: the possible answers.")
    points: int = Field(HIGHEST_RATING, ge=2, le=11, description="For a scale: it runs from 1 to this.")
    low: str = Field("", description="For a scale: the words at its low end.")
    high: str = Field("", description="For a scale: the words at its high end.")
    required: bool = Field(True, description="Whether it must be answered. Free text is optional by default.")

    @model_validator(mode="before")
    @classmethod
    def _defaults_by_kind(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {"kind": "choice" if data.get("choices") else "scale", "required": data.get("kind") != "text"} | data

    @model_validator(mode="after")
    def _choices_fit(self) -> Self:
        if (self.kind == "choice") != (len(self.choices) >= 2):
            raise ValueError('a question has two or more choices if its kind is "choice", and otherwise none.')
        return self
