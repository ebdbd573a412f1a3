"""What people read when an invitation, or their time, has run out."""

from urllib.parse import urlsplit

from django.utils import timezone

from studyapp.models import Participant, Version

TRIALS = "count = 3\npractice = 0"


def test_an_invitation_survives_a_reload_and_a_second_tab_but_not_a_second_browser(launch, setwise, visit):
    launch(trials=TRIALS)
    link = "/s/zoo/?" + urlsplit(setwise("invite", "zoo", "--count", 1).strip()).query
    visit().sees("This study is by invitation")
    person = visit(link).begin()
    person.answer(1)
    person.page.reload()
    person.sees("Item 2 of")
    address = person.page.url.partition("#")[0]
    person.page = person.page.context.new_page()
    person.page.goto(address)
    person.press("Yes, carry on")
    person.sees("Item 2 of")
    visit(link).sees("This invitation has already been used")
    assert Participant.objects.count() == 1


def test_someone_out_of_time_is_told_so_and_can_still_withdraw(launch, setwise, visit):
    launch(trials=TRIALS)
    person = visit().begin()
    setwise("close", "zoo")
    Version.objects.update(final_at=timezone.now())
    person.answer(1)
    person.sees("this study closed while you were taking part")
    person.page.reload()
    person.sees("this study closed while you were taking part")
    person.press("Withdraw from the study")
    person.press("Erase my answers")
    person.sees("You have withdrawn, and your answers have been erased")
