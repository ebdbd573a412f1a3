"""Fingers and keyboards. What is stored is what the participant meant."""

import pytest
from playwright.sync_api import expect

from studyapp.models import Answer, Participant
from tests.browser.visitor import PHONE, with_and_without_storage
from tests.programs import wait_for
from tests.studies import ANIMALS, write_data

SURVEY = """
[[survey]]
name = "age"
question = "How old are you?"
choices = ["Under 40", "40 or over"]
required = false
[[survey]]
name = "notes"
question = "Anything else?"
kind = "text"
"""
# A busy machine could stretch a double tap into two separate ones, so the tests hold the page's clock still.
STOP_TIMERS = "() => { window.realTimeout = setTimeout; window.setTimeout = (run, ms) => !ms && realTimeout(run) }"


@pytest.fixture
def many_labels(launch, tmp_path):
    classes = [*ANIMALS, "tiger", "tiger shark", "worm", *(f"class {number}" for number in range(10))]
    return launch(folder=write_data(tmp_path / "many", classes=classes), trials="count = 2\npractice = 0")


def centre(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def tap_twice(visitor, name, next_screen):
    """Returns what the second tap clicked on."""
    page = visitor.page
    page.locator(".shield").wait_for(state="detached")
    place = centre(page.get_by_role("button", name=name, exact=True))
    page.evaluate(STOP_TIMERS)
    page.touchscreen.tap(*place)
    visitor.sees(next_screen)
    page.evaluate("addEventListener('click', (event) => { window.tapped = event.target.className }, {once: true})")
    page.touchscreen.tap(*place)
    wait_for(lambda: page.evaluate("window.tapped !== undefined"))
    tapped = page.evaluate("window.tapped")
    page.evaluate("window.tapped = undefined; window.setTimeout = realTimeout; null")
    page.touchscreen.tap(*place)  # a third is ignored too, and starts the real timer
    return tapped


def test_a_second_tap_does_nothing_on_the_next_screen(launch, visit):
    launch(conditions={"a": 'advice = "top1"\ntiming = "on-request"'}, trials="count = 2\npractice = 0")
    visitor = visit(**PHONE | {"viewport": {"width": 360, "height": 740}})
    page = visitor.page
    assert tap_twice(visitor, "I agree to take part", "How it works") == "shield"
    visitor.press("Start")
    assert tap_twice(visitor, "Show the AI’s suggestion", "The AI suggests") == "shield"
    assert page.locator(":checked").count() == 0
    visitor.fill_in()
    assert tap_twice(visitor, "Continue", "Item 2 of 2") == "shield"
    assert page.locator(":checked").count() == 0
    assert tap_twice(visitor, "Withdraw from the study", "cannot be undone") == "shield"
    expect(page.get_by_role("dialog")).to_be_visible()


def test_a_held_enter_does_not_skip_the_feedback(launch, visit):
    launch(conditions=["none"])
    visitor = visit().begin()
    keys = visitor.page.keyboard
    visitor.sees("Practice 1")
    keys.type("c\n5")
    keys.down("Enter")
    visitor.page.locator(".verdict").wait_for()
    visitor.page.wait_for_timeout(600)
    keys.down("Enter")  # a key that is already down repeats
    keys.up("Enter")
    assert visitor.page.locator(".verdict").count() == 1
    keys.press("Enter")
    visitor.sees("Practice is over")


def test_the_keyboard_stops_at_optional_questions(launch, visit):
    launch(conditions=["top1"], trials="count = 1\npractice = 0", more=SURVEY)
    visitor = visit().begin()
    page = visitor.page
    visitor.answer(1)
    visitor.rate("How much do you trust", 7)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Under 40")).to_be_focused(timeout=2000)
    page.keyboard.type("\nFine")
    visitor.press("Finish")
    visitor.code()
    assert Participant.objects.get().responses["2"] == {"trust": 7, "age": None, "notes": "Fine"}


@with_and_without_storage
def test_a_reload_skips_no_screen_and_empties_no_answer(launch, visit, storage):
    launch(conditions=["top1"], trials="count = 1\npractice = 1", more=SURVEY)
    visitor = visit(before=storage).begin()
    page = visitor.page
    page.route("**/api/answers/", lambda route: (route.fetch(), route.abort()))
    visitor.fill_in()
    with page.expect_event("requestfailed"):
        visitor.press("Continue")
    page.reload()
    page.unroute_all(behavior="ignoreErrors")
    page.locator(".verdict").wait_for()
    visitor.press("Continue")
    visitor.sees("Practice is over")
    page.reload()
    visitor.sees("Practice is over")
    visitor.press("Start")

    visitor.fill_in("dog")
    page.wait_for_url("**.2")
    page.reload()
    with page.expect_response("**/api/answers/"):
        visitor.press("Continue")
    visitor.rate("How much do you trust", 7)
    page.get_by_label("40 or over").check()
    page.get_by_role("textbox").fill("A long story")
    page.reload()
    visitor.press("Finish")
    visitor.code()
    assert Participant.objects.get().responses["2"] == {"trust": 7, "age": "40 or over", "notes": "A long story"}
    assert list(Answer.objects.order_by("pk").values_list("value", "confidence")) == [("cat", 8), ("dog", 8)]
    assert "A long story" not in page.evaluate(f"JSON.stringify({'history.state' if storage else 'localStorage'})")


def test_the_label_that_is_marked_is_the_one_that_is_sent(many_labels, visit):
    visitor = visit().begin()
    page = visitor.page
    visitor.fill_in("worm")
    page.get_by_role("searchbox").fill("tiger")
    visitor.press("Continue")
    visitor.sees("Please answer this")
    page.get_by_role("radio", name="tiger shark").check()
    assert page.locator(".searching").count() == 0
    page.get_by_role("searchbox").press("Enter")
    visitor.press("Continue")
    visitor.answer(2)
    visitor.finish()
    assert Answer.objects.get(trial__number=1).value == "tiger shark"


def test_the_keyboards_of_other_scripts_work(many_labels, visit):
    page = visit().begin().page
    search = page.get_by_role("searchbox")
    search.fill("class ٣")
    search.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})  # as Safari ends a composition
    assert page.locator(":checked").count() == 0
    search.press("Enter")
    expect(page.get_by_role("radio", name="class 3")).to_be_checked(timeout=2000)

    confidence = page.get_by_role("group", name="How confident")
    for key, code, rating in [
        ("\N{ARABIC-INDIC DIGIT SEVEN}", "", "7"),
        ("\N{EXTENDED ARABIC-INDIC DIGIT ZERO}", "", "10"),
        ("\N{DEVANAGARI DIGIT FIVE}", "", "5"),
        ("\N{FULLWIDTH DIGIT THREE}", "", "3"),
        ("é", "Digit2", "2"),
    ]:
        confidence.dispatch_event("keydown", {"key": key, "code": code})
        assert confidence.locator(":checked").input_value() == rating
