"""A condition's own wording is read by its people, or the build refuses it."""

import json

import pandas as pd
import pytest

from ml_core.errors import InputError
from studyapp.design.deception import false_accuracies
from studyapp.design.definition import Design
from studyapp.design.stored import protocol_of
from studyapp.design.unread import unread_wording
from tests.studies import CONDITIONS, Person, study_text

BONUS = "[recruitment]\npay = 1\nbonus_per_correct = 0.05\n"
BASELINE = '[[blocks]]\nname = "baseline"\ncondition = "b"\n'
LATER = BASELINE + '[[blocks]]\ncondition = "a"\n'
EARLIER = '[[blocks]]\ncondition = "a"\n' + BASELINE
IN_TURN = '[[blocks]]\nwithin = ["a", "b"]\n'
INTERLEAVED = IN_TURN + "interleave = true\n"


def worded(advice="top1", **texts):
    pairs = ", ".join(f"{key} = {json.dumps(text)}" for key, text in texts.items())
    return f"{CONDITIONS[advice]}\nwording = {{ {pairs} }}"


def instructions(version):
    """By group, the paragraphs of each step."""
    groups = protocol_of(version).groups
    return [[step.paragraphs for step in group.steps if step.kind == "instructions"] for group in groups]


def test_a_stated_accuracy_is_read_before_listed_items_and_is_called_deception(build, data):
    ids = pd.read_csv(data / "items.csv", dtype=str).id[:2].tolist()
    stated = {name: worded(instructions_hit_rate=f"It is right {name}% of the time.") for name in ("95", "55")}
    version = build(conditions=stated, trials=f"count = 2\npractice = 0\nitems = {json.dumps(ids)}")
    [high], [low] = instructions(version)
    assert (high[-1], low[-1]) == ("It is right 95% of the time.", "It is right 55% of the time.")
    assert [each.stated for each in false_accuracies(Design.model_validate(version.design), version.build)] == [95, 55]


def test_a_framing_and_an_ending_are_read_after_a_baseline(launch):
    own = {"instructions_bonus": "Gain {bonus}.", "instructions_practice": "Warm up.", "done_title": "Well done"}
    conditions = {"b": CONDITIONS["none"], "a": worded(**own, bonus_earned="You gained {bonus}.")}
    launch(conditions=conditions, more=BONUS + LATER)
    shown = Person().state["protocol"]
    first, second = (step["html"] for step in shown["steps"] if step["kind"] == "instructions")
    assert "Gain" not in first
    assert second.endswith("<p>Gain 0.05 USD.</p>\n<p>Warm up.</p>\n")
    assert (shown["wording"]["done_title"], shown["wording"]["bonus_earned"]) == ("Well done", "You gained {bonus}.")


def test_practice_that_comes_once_is_announced_once(build):
    conditions = {name: worded(kind, instructions_practice="Warm up.") for name, kind in [("a", "top1"), ("b", "raps")]}
    told = instructions(build(conditions=conditions, more=IN_TURN))
    assert [["Warm up." in paragraphs for paragraphs in group] for group in told] == [[True, False]] * 2


def test_the_build_refuses_a_text_that_nobody_would_read(build):
    with pytest.raises(InputError, match=r'nobody would read the request_advice of "a". It needs timing'):
        build(conditions={"a": worded(request_advice="Ask Bob"), "b": CONDITIONS["none"]})


@pytest.mark.parametrize(
    ("a", "b", "more", "unread"),
    [
        (worded("none", instructions_hit_rate="{hit_rate}%"), worded(), "", ["instructions_hit_rate"]),
        (worded("none", advice_title="Bob", trust="Do you?"), worded(), "", ["advice_title", "trust"]),
        (worded(advice_title="Bob", trust="Do you?", trust_low="No", finish="End"), worded(), "", []),
        (
            worded(instructions_bonus="{bonus}", bonus_earned="Won"),
            worded(),
            "",
            ["instructions_bonus", "bonus_earned"],
        ),
        (worded(instructions_bonus=""), worded(), BONUS, []),
        (worded(instructions_bonus=""), worded(), BONUS + LATER, ["instructions_bonus"]),
        (worded(instructions_time_limit="{seconds} s"), worded(), "", ["instructions_time_limit"]),
        (worded(instructions_title="Hello", part_title="Next"), worded(), LATER, ["instructions_title"]),
        (worded(instructions_title="Hello", part_title="Next"), worded(), IN_TURN, []),
        (worded(start="Go", advice_title="Bob"), worded(), INTERLEAVED, ["start"]),
        (worded(done_title="A", debrief="A"), worded(done_title="B", debrief="B"), EARLIER, ["done_title"]),
        (worded(done_title="A"), worded(done_title="B"), IN_TURN, []),
    ],
)
def test_which_texts_are_unread(a, b, more, unread):
    design = Design.from_toml(study_text(conditions={"a": a, "b": b}, more=more), "study.toml")
    assert [problem.split()[5] for problem in unread_wording(design)] == unread
