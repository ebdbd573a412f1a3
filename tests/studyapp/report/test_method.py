"""The report's method and the preregistration say how the conditions differ, and what everyone went through."""

import html
import re

import pytest

from ml_core.advice import ADVICE
from studyapp.design.conditions import condition_class
from studyapp.design.definition import Design
from studyapp.reporting.report.about import About
from studyapp.reporting.report.content import method
from tests.ml_core.stats.example import example_about
from tests.studies import Person

STUDY = """
[recruitment]
pay = 1.50
bonus_per_correct = 0.07
completion_code = "SESAME"
[[comprehension]]
question = "Who decides?"
choices = ["I do", "The AI"]
answer = "I do"
[[survey]]
name = "age"
question = "How old are you?"
choices = ["Under 30", "Older"]
"""
CONDITIONS = {
    "alone": 'advice = "none"',
    "top1": 'advice = "top1"\ndeferral_rate = 0.2',
    "raps": 'advice = "raps"\nlam = 0.03\nrandomized = false\ntiming = "on-request"',
}


def test_all_three_write_ups_say_what_people_were_told_and_given(launch, setwise, tmp_path):
    version = launch(conditions=CONDITIONS, trials="count = 4\nexamples = true", more=STUDY)
    people = [Person() for _ in CONDITIONS]
    told = {
        person.row.condition.name: re.findall(r"(\d+%) of the time", person.state["protocol"]["instructions"])
        for person in people
    }
    tuned = version.build["diagnostics"]["conditions"]["raps"]["settings"]["k_reg"]
    setwise("preregister", "zoo", "--out", tmp_path)
    setwise("report", "zoo", "--out", tmp_path)
    for name in ("preregistration.md", "report.html", "tables/method.tex"):
        text = html.unescape((tmp_path / name).read_text(encoding="utf-8")).replace("\\", "")
        for words in [
            f"{told['top1'][0]} under top1 and {told['raps'][0]} under raps",
            "randomized = false, lam = 0.03",
            f"Tuned: k_reg = {tuned}",
            "Its suggestion stays hidden unless you ask for it.",
            "1 comprehension question in two tries",
            "How old are you?",
            "paid 1.50 USD",
            "bonus of 0.07 USD",
            "example picture",
            "defers, the model is right on",
        ]:
            assert words in text, name
        assert "SESAME" not in text
        assert "answer = I do" not in text


def written(design):
    about = About.model_validate(example_about()).model_copy(update={"design": design})
    return repr(method.design(about, method.FUTURE))


def changed(table, key):
    """A value that no validator has seen, so that this works for any key that is added."""
    return table.model_copy(update={key: 0.4321 if getattr(table, key) is not True else False})


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
@pytest.mark.parametrize("kind", sorted(ADVICE.keys() - {"none"}))
def test_every_key_of_a_condition_is_stated(kind):
    design = Design.model_validate(example_about()["design"])
    required = {"rcps-ld": {"dissimilarity": "embeddings"}, "imported": {"sets": "sets.csv"}}.get(kind, {})
    condition = condition_class(kind)(name="only", **required)
    for key in type(condition).model_fields.keys() - {"name", "advice"}:
        before, after = (design.model_copy(update={"conditions": [c]}) for c in (condition, changed(condition, key)))
        assert written(before) != written(after), key


def test_a_wording_without_the_hit_rate_is_not_said_to_give_it():
    about = example_about()
    about["design"]["wording"] = {"instructions_hit_rate": "It is *usually* right."}
    text = written(Design.model_validate(about["design"]))
    assert "told no measured hit rate" in text
    assert "It is usually right." in text
