"""The study file. Commands and the admin share this one validation."""

from collections import Counter
from typing import Self

from pydantic import Field, model_validator

from ml_core.advice import AdviceOptions, check_conditions
from ml_core.data.layout import Data
from ml_core.errors import refuse_problems
from ml_core.model import AnyModel, ModelToTrain
from ml_core.options import Options, parse_toml
from ml_core.stats.plan import AnalysisPlan, Primary
from ml_core.stats.simulation import Behaviour
from studyapp.design.conditions import AnyCondition
from studyapp.design.measurable import unmeasurable
from studyapp.design.protocol import RATINGS, ComprehensionQuestion, Name, SurveyQuestion, Trials
from studyapp.design.recruitment import Recruitment
from studyapp.design.wording import Wording


class Design(Options):
    name: Name = Field(description="The study's address is /s/NAME/. Letters, digits, - and _.")
    title: str = Field("A study of decision making", min_length=1, description="What participants see it called.")
    seed: int = Field(0, ge=0, description="Every random choice follows from this.")
    data: Data = Field(description="The labelled items.")
    model: AnyModel = Field(description="Imported outputs, or how to train one.")
    conditions: list[AnyCondition] = Field(
        min_length=1, max_length=50, description="Each participant gets one of these."
    )
    trials: Trials = Field(Trials(), description="How many, which, and how they are shown.")
    recruitment: Recruitment = Field(Recruitment(), description="Where people come from, how many, and their pay.")
    comprehension: list[ComprehensionQuestion] = Field(
        [], description="Questions to pass, in two tries, before the trials."
    )
    survey: list[SurveyQuestion] = Field([], description="Questions at the end.")
    wording: Wording = Field(Wording(), description="The consent form, the instructions and every other text.")
    analysis: AnalysisPlan = Field(AnalysisPlan(), description="The primary comparisons, and who is left out.")
    simulation: Behaviour = Field(Behaviour(), description="How a pilot's simulated participants behave.")

    @classmethod
    def from_toml(cls, source: str, place: object) -> Self:
        """A design that is about to be built. A stored one may have been frozen with a plan that is now refused."""
        design = cls.parse(parse_toml(source, place), place)
        refuse_problems(place, unmeasurable(design.analysis, design.conditions, design.asked_once))
        return design

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        names = [*(("conditions", c.name) for c in self.conditions), *(("survey", q.name) for q in self.survey)]
        (table, name), count = Counter(names).most_common(1)[0]
        if count > 1:
            raise ValueError(f'{table}: {count} are called "{name}". Give each its own name.')
        if taken := {question.name for question in self.survey} & set(RATINGS):
            raise ValueError(f'survey: "{min(taken)}" is the name of a built-in question. Choose another.')
        if self.trials.items == "published-d-raps" and not {"raps", "d-raps"} <= {c.advice for c in self.conditions}:
            raise ValueError('trials.items: "published-d-raps" needs a raps and a d-raps condition. Add them.')
        check_conditions(self.methods)
        self.analysis.check(self.names, unaided=self.unaided)
        return self

    @property
    def names(self) -> list[str]:
        return [condition.name for condition in self.conditions]

    @property
    def unaided(self) -> list[str]:
        return [condition.name for condition in self.conditions if not condition.shows_labels]

    @property
    def asked_once(self) -> frozenset[str]:
        """The ratings that are asked at the end, and not on each trial."""
        return frozenset(RATINGS if self.trials.ratings == "end" else ["trust"])

    @property
    def primary_comparisons(self) -> list[Primary]:
        return self.analysis.family(self.names, unaided=self.unaided)

    @property
    def methods(self) -> dict[str, AdviceOptions]:
        return {condition.name: condition.method for condition in self.conditions}

    @property
    def held_out(self) -> list[str]:
        """The splits that something needs, besides the study's. Calibrated advice is tuned on other items first."""
        if any(condition.calibrates for condition in self.conditions):
            return ["tuning", "calibration"]
        defers = any(condition.defers for condition in self.conditions)
        return ["tuning"] if defers or self.trains or self.trials.examples else []

    @property
    def trains(self) -> bool:
        return isinstance(self.model, ModelToTrain)
