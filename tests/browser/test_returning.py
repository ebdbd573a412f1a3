"""Finishers go back to where they came from, once all is stored and they have had time to read."""

import pytest

from studyapp.models import Participant


@pytest.fixture
def finisher(launch, visit, server):
    def finish(wording=""):
        recruitment = (
            f'return_url = "{server.url}/health/?id={{id}}"\npay = 1\nbonus_per_correct = 0.25\ncurrency = "EUR"'
        )
        launch(trials="count = 1\npractice = 0", more=f"[recruitment]\n{recruitment}\n[wording]\n{wording}")
        visitor = visit("/s/zoo/?pid=ada", before=lambda page: page.clock.install()).begin()
        visitor.answer(1, label=Participant.objects.get().trials.get().item.label)
        visitor.finish()
        return visitor

    return finish


def stays_for(visitor, seconds):
    visitor.page.clock.run_for(1000 * seconds)
    visitor.page.wait_for_timeout(200)
    return "/s/zoo/" in visitor.page.url


def test_a_finisher_is_sent_back_once_and_can_return_to_their_code(finisher):
    visitor = finisher('language = "de"')
    visitor.sees("0,25 EUR")
    visitor.page.clock.run_for(9000)
    visitor.page.wait_for_url("**/health/?id=ada")
    visitor.page.go_back()
    assert visitor.code() == Participant.objects.get().code
    assert stays_for(visitor, 60)


def test_a_long_debrief_and_an_open_dialog_hold_it_up_and_it_can_be_declined(finisher):
    visitor = finisher(f'debrief = "{"Five words of a debrief. " * 40}"')
    assert stays_for(visitor, 30)
    visitor.check_accessible()
    visitor.press("Withdraw from the study")
    assert stays_for(visitor, 120)
    visitor.press("Stay in the study")
    visitor.press("Stay on this page")
    assert stays_for(visitor, 120)
