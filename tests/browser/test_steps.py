"""Studies with several blocks, and questions between them. Nothing is lost, skipped or told early at a step's edge."""

import pytest
from playwright.sync_api import expect

from studyapp.models import Answer, Participant, Trial
from tests.browser.visitor import Visitor, block_storage, with_and_without_storage
from tests.programs import wait_for

ADVISERS = {"one": "Ada", "sets": "Bo", "three": "Cy"}
BEFORE = """
[[survey]]
name = "likes"
question = "I like machines."
scale = "attitude"
points = 5
low = "Disagree"
high = "Agree"
when = "before"
[[survey]]
name = "fears"
question = "I fear machines."
scale = "attitude"
reverse = true
points = 5
when = "before"
"""
EVERY_KIND_OF_BLOCK = """
[[survey]]
name = "age"
question = "How old are you?"
kind = "number"
min = 18
[[blocks]]
name = "baseline"
condition = "unaided"
ratings = "none"
[[blocks]]
within = ["one", "sets", "three"]
[[blocks]]
name = "mixed"
within = ["unaided", "late", "asked"]
interleave = true
practice = 1
practice_feedback = false
instructions = "Now you also bet."
questions = [{ name = "bet", question = "How much do you bet?", kind = "number", min = 0, max = 5 }]
"""
TWO_ADVISERS = '[[blocks]]\nwithin = ["one", "sets"]\n'


def adviser(name, advice):
    words = f'advice_title = "{name} says", instructions_advice = "{name} helps.", trust = "Do you trust {name}?"'
    return f'{advice}\nwording = {{ {words}, image_description = "For {name}" }}'


CONDITIONS = {
    "one": adviser("Ada", 'advice = "top1"'),
    "sets": adviser("Bo", 'advice = "raps"'),
    "three": adviser("Cy", 'advice = "top-k"\nk = 3'),
    "unaided": 'advice = "none"',
    "late": 'advice = "top1"\ntiming = "after-answer"\nwording = { advice_title = "Dee says" }',
    "asked": 'advice = "top1"\ntiming = "on-request"',
}


@pytest.fixture
def two_parts(launch):
    """Its steps are questions, and then twice instructions, one trial and trust."""

    def run(trials=""):
        conditions = {name: CONDITIONS[name] for name in ("one", "sets")}
        launch(conditions=conditions, trials=f"count = 1\npractice = 0\n{trials}", more=BEFORE + TWO_ADVISERS)

    return run


def agree(visitor):
    visitor.press("I agree to take part")
    visitor.sees("I like machines.")
    return visitor


def type_the_scale(visitor):
    for key in ["Tab", "4", "2"]:
        visitor.page.keyboard.press(key)


def screens_of_two_parts(visitor):
    """For each: a text that only it has, how it is filled in, and its button."""
    first, second = (ADVISERS[trial.condition] for trial in Trial.objects.order_by("number"))
    return [
        ("I like machines.", lambda: (visitor.rate("I like", 4), visitor.rate("I fear", 2)), "Continue"),
        (f"{first} helps.", lambda: None, "Start"),
        (f"{first} says", lambda: visitor.fill_in("dog"), "Continue"),
        (f"Do you trust {first}?", lambda: visitor.rate("Do you trust", 3), "Continue"),
        (f"{second} helps.", lambda: None, "Start"),
        (f"{second} says", lambda: visitor.fill_in("eel"), "Continue"),
        (f"Do you trust {second}?", lambda: visitor.rate("Do you trust", 9), "Finish"),
    ]


def play(visitor, screens):
    for text, fill_in, button in screens:
        visitor.sees(text)
        fill_in()
        visitor.press(button)


def check_two_parts_are_stored(visitor, *, repeated):
    assert visitor.code() == Participant.objects.get().code
    assert Participant.objects.get().responses == {"0": {"likes": 4, "fears": 2}, "3": {"trust": 3}, "6": {"trust": 9}}
    answers = Answer.objects.order_by("trial__number").values_list("value", "repeated")
    assert list(answers) == list(zip(["dog", "eel"], repeated, strict=True))


def cut_off(visitor):
    visitor.page.route("**/api/**", lambda route: route.abort())


def wait_until_sent(visitor, *, answers, steps):
    def sent():
        visitor.page.title()  # lets Playwright handle its routes
        return (Answer.objects.count(), len(Participant.objects.get().responses)) == (answers, steps)

    wait_for(sent)


def answer_in_the_mixed_block(visitor, trial, look):
    page = visitor.page
    bet = page.get_by_role("textbox", name="How much do you bet?")
    expect(page.get_by_role("group", name="How confident")).to_be_visible()
    assert page.locator(".suggestion").count() == page.get_by_role("group", name="How useful").count() == 0
    if trial.condition == "late":
        assert bet.count() == 0
        visitor.fill_in("eel")
        visitor.press("Continue")
        visitor.sees("Dee says")
    bet.fill("2.5")
    if trial.condition == "asked":
        visitor.press("Show the AI’s suggestion")
        visitor.sees("The AI suggests")
        assert page.locator("legend").all_inner_texts()[2:] == [
            "How useful was the AI’s suggestion?",
            "How much do you bet?",
        ]
    visitor.fill_in()
    look("How much do you bet?", "Continue")


@pytest.mark.parametrize("width", [360, 1280])
def test_a_baseline_three_advisers_and_a_mixed_block_are_accessible_and_stored(launch, visit, width):
    launch(conditions=CONDITIONS, trials="count = 1\npractice = 1", more=BEFORE + EVERY_KIND_OF_BLOCK)
    visitor = agree(visit(viewport={"width": width, "height": 700}))
    page = visitor.page
    trials = Trial.objects.order_by("number")

    def look(text, button):
        visitor.sees(text)
        visitor.check_accessible()
        visitor.press(button)

    type_the_scale(visitor)
    look("A few questions", "Continue")
    look("you decide on your own", "Start")
    page.get_by_role("radio", name="cat").check()
    look("Practice 1 of 1", "Continue")
    page.locator(".verdict").wait_for()
    visitor.press("Continue")
    look("Practice is over", "Start")
    page.get_by_role("radio", name="cat").check()
    assert page.get_by_role("group").count() == 1
    look("Item 1 of 1", "Continue")

    for part, trial in enumerate(trials.filter(block="main"), start=2):
        name = ADVISERS[trial.condition]
        visitor.sees(f"{name} helps.")
        look(f"Part {part} of 5", "Start")
        expect(page.get_by_alt_text(f"For {name}")).to_have_attribute("src", trial.item.parts[0]["value"])
        assert page.locator(".suggestion li").all_inner_texts() == trial.advice
        visitor.sees(f"{name} says")
        visitor.answer(1)
        visitor.rate(f"Do you trust {name}?", part)
        look("A few questions", "Continue")

    look("Now you also bet.", "Start")
    practice, *mixed = trials.filter(block="mixed")
    visitor.sees("Practice 1 of 1")
    answer_in_the_mixed_block(visitor, practice, look)
    look("Practice is over", "Start")
    for number, trial in enumerate(mixed, start=1):
        visitor.sees(f"Item {number} of 3")
        answer_in_the_mixed_block(visitor, trial, look)
    page.get_by_role("textbox", name="How old").fill("17")
    visitor.press("Finish")
    look("a number that is at least 18.", "Finish")
    page.get_by_role("textbox", name="How old").fill("40")
    visitor.press("Finish")

    assert visitor.code() == Participant.objects.get().code
    assert Participant.objects.get().responses == {
        "0": {"likes": 4, "fears": 2},
        "5": {"trust": 2},
        "8": {"trust": 3},
        "11": {"trust": 4},
        "14": {"age": 40},
    }
    finals = Answer.objects.filter(stage="final", trial__role="main")
    assert set(finals.values_list("trial__block", "trial__condition", "confidence", "utility", "responses__bet")) == {
        ("baseline", "unaided", None, None, None),
        *(("main", name, 8, 3, None) for name in ADVISERS),
        ("mixed", "unaided", 8, None, 2.5),
        ("mixed", "late", 8, 3, 2.5),
        ("mixed", "asked", 8, 3, 2.5),
    }


@with_and_without_storage
def test_a_reload_on_any_step_comes_back_to_it_as_it_was_filled_in(two_parts, visit, storage):
    two_parts()
    visitor = agree(visit(before=storage))
    bookmarks = [0, 0, 1, 1, 1, 2, 2]
    stored = [(0, 0), (0, 1), (0, 1), (1, 1), (1, 2), (1, 2), (2, 2)]
    for screen, bookmark, (answers, steps) in zip(screens_of_two_parts(visitor), bookmarks, stored, strict=True):
        text, fill_in, button = screen
        visitor.sees(text)
        fill_in()
        wait_until_sent(visitor, answers=answers, steps=steps)
        visitor.page.wait_for_url(f"**.{bookmark}")
        visitor.page.reload()
        visitor.sees(text)
        visitor.press(button)
    check_two_parts_are_stored(visitor, repeated=[True, True])


@with_and_without_storage
def test_every_step_goes_on_offline_with_the_next_blocks_image_held_ahead(two_parts, visit, storage):
    two_parts()
    visitor = agree(visit(before=storage))
    images_fetched = "performance.getEntries().filter((e) => e.name.includes('/stimuli/')).length"
    wait_for(lambda: visitor.page.evaluate(images_fetched) == 2)  # the page's policy forbids Playwright's own polling
    visitor.page.context.set_offline(True)
    play(visitor, screens_of_two_parts(visitor))
    visitor.sees("Saving your answers")
    assert (Participant.objects.get().responses, Answer.objects.count()) == ({}, 0)
    visitor.page.context.set_offline(False)
    check_two_parts_are_stored(visitor, repeated=[False, False])


def test_what_an_outage_held_up_is_sent_after_a_reload_at_any_edge(two_parts, visit):
    two_parts()
    visitor = agree(visit())
    screens = screens_of_two_parts(visitor)
    following = [text for text, _, _ in screens[1:]] + ["Saving your answers"]
    for screen, text in zip(screens, following, strict=True):
        visitor.sees(screen[0])
        cut_off(visitor)
        play(visitor, [screen])
        visitor.sees(text)
        if " says" in text:
            visitor.page.wait_for_url(f"**.{Answer.objects.count() + 1}")
        visitor.page.reload()
        visitor.page.unroute_all()
    check_two_parts_are_stored(visitor, repeated=[True, True])


def test_without_storage_what_an_outage_held_up_is_asked_again(two_parts, visit):
    two_parts()
    visitor = agree(visit(before=block_storage))
    screens = screens_of_two_parts(visitor)
    cut_off(visitor)
    play(visitor, screens[:4])
    visitor.sees(screens[4][0])
    visitor.page.reload()
    visitor.page.unroute_all()
    play(visitor, [screens[0], *screens[2:]])  # but not the instructions of the trial that they had begun
    check_two_parts_are_stored(visitor, repeated=[True, False])


@with_and_without_storage
def test_feedback_that_is_owed_comes_before_the_next_step(two_parts, visit, storage):
    two_parts("feedback = true")
    visitor = agree(visit(before=storage))
    screens = screens_of_two_parts(visitor)
    play(visitor, screens[:2])
    wait_until_sent(visitor, answers=0, steps=1)
    cut_off(visitor)
    with visitor.page.expect_event("requestfailed"):
        play(visitor, [screens[2]])
    assert visitor.page.locator(".verdict").count() == 0
    visitor.page.reload()
    visitor.page.unroute_all()
    expect(visitor.page.locator(".verdict")).to_contain_text(Trial.objects.get(number=1).item.label)
    visitor.press("Continue")
    visitor.sees(screens[3][0])


def test_a_second_tab_takes_over_questions_that_the_first_could_not_send(two_parts, visit, server):
    two_parts()
    first = agree(visit("/s/zoo/?pid=ada"))
    cut_off(first)
    play(first, screens_of_two_parts(first)[:4])
    first.sees("Part 2 of 2")
    second = Visitor(first.page.context.new_page())
    second.page.goto(f"{server.url}/s/zoo/?pid=ada")
    first.sees("continued in another tab")
    play(second, screens_of_two_parts(second)[4:])
    check_two_parts_are_stored(second, repeated=[False, False])


def test_another_browser_between_blocks_gets_the_instructions_and_no_trial_is_called_repeated(two_parts, visit):
    two_parts()
    first = agree(visit("/s/zoo/?pid=ada"))
    play(first, screens_of_two_parts(first)[:4])
    wait_until_sent(first, answers=1, steps=2)
    second = visit("/s/zoo/?pid=ada")
    second.press("I agree to take part")
    play(second, screens_of_two_parts(second)[4:])
    check_two_parts_are_stored(second, repeated=[False, False])


def test_withdrawing_between_blocks_erases_responses_and_sends_none_that_waited(two_parts, visit):
    two_parts()
    visitor = agree(visit())
    screens = screens_of_two_parts(visitor)
    play(visitor, screens[:3])
    wait_until_sent(visitor, answers=1, steps=1)
    cut_off(visitor)
    play(visitor, [screens[3]])
    visitor.press("Withdraw from the study")
    visitor.press("Erase my answers")
    visitor.sees("Nothing is erased yet")
    sent = []
    visitor.page.on("request", lambda request: sent.append(request.url))
    visitor.page.unroute_all()
    visitor.sees("You have withdrawn")
    assert (Participant.objects.get().responses, Answer.objects.count()) == ({}, 0)
    assert not any("/api/responses/" in url for url in sent)
    assert "trust" not in visitor.page.evaluate("JSON.stringify(localStorage)")


def test_a_held_enter_stops_at_each_step(two_parts, visit):
    two_parts()
    visitor = agree(visit())
    keys = visitor.page.keyboard
    type_the_scale(visitor)
    keys.down("Enter")
    visitor.sees("How it works")
    visitor.page.get_by_role("button", name="Start").focus()
    keys.down("Enter")  # a key that is already down repeats
    keys.up("Enter")
    assert visitor.page.get_by_text("How it works").is_visible()


def test_an_item_that_comes_again_appears_only_with_its_advice_after_the_first_answer(launch, visit):
    items = 'items = ["item1"]\npractice = 0\n'
    blocks = f'[[blocks]]\nname = "a"\ncondition = "none"\n{items}[[blocks]]\nname = "b"\ncondition = "top1"\n{items}'
    launch(conditions=["none", "top1"], more=blocks)
    visitor = visit().begin()
    cut_off(visitor)
    visitor.answer(1)
    visitor.press("Start")
    expect(visitor.page.locator(".spinner")).to_be_visible()
    assert (visitor.page.locator(".stimulus").count(), Trial.objects.get(number=2).advised) == (0, False)
    visitor.page.unroute_all()
    visitor.sees("Item 1 of 1")
    assert visitor.page.locator(".suggestion li").all_inner_texts() == Trial.objects.get(number=2).advice
    visitor.answer(1)
    visitor.finish()
    assert Answer.objects.get(trial__number=2).utility == 3


def test_comprehension_follows_the_first_questions_and_a_study_may_end_on_a_trial(launch, visit):
    quiz = '[[comprehension]]\nquestion = "Who decides?"\nchoices = ["I do", "The AI"]\nanswer = "I do"'
    launch(conditions=["none"], trials='count = 1\npractice = 0\nratings = "none"', more=BEFORE + quiz)
    visitor = agree(visit())
    type_the_scale(visitor)
    visitor.page.keyboard.press("Enter")
    visitor.page.get_by_label("I do").check()
    visitor.page.reload()
    visitor.press("Start")
    visitor.page.get_by_role("radio", name="dog").press("Space")
    visitor.page.keyboard.press("Enter")
    assert visitor.code() == Participant.objects.get().code
    assert list(Answer.objects.values_list("value", "confidence")) == [("dog", None)]
