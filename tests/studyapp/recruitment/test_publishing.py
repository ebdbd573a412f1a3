from contextlib import suppress
from decimal import Decimal

import pytest

from ml_core.errors import InputError
from studyapp.design.definition import Design
from studyapp.design.stored import protocol_of
from studyapp.models import Posting
from studyapp.recruitment.costs import estimate
from studyapp.recruitment.places.publishing import campaign_publish
from tests.studies import MTURK, Person, study_text
from tests.studyapp.recruitment.fixtures import PUBLIC_URL, recruitment, time_passes, together

CREATE_CALL = {"mturk": "CreateHIT", "prolific": "create"}


def design(via, **keys):
    return Design.from_toml(study_text(trials="count = 15", more=recruitment(via, **keys)), "study.toml")


def test_the_cost_is_exact_and_includes_the_largest_bonus_and_the_fees(build):
    def protocol(via, **keys):
        return protocol_of(build(trials="count = 15", more=recruitment(via, **keys)))

    cost = estimate(protocol("mturk", pay="1.10", bonus_per_correct="0.01"), 60)
    assert (cost.total, str(cost)) == (60 * Decimal("1.50"), "up to 90.00 USD")  # 1.10 + 0.15, and a fifth of each
    assert str(estimate(protocol("link", pay="0.1", bonus_per_correct=None, currency='"EUR"'), 3)) == "0.30 EUR"
    assert estimate(protocol("link", pay=None, bonus_per_correct=None), 3) is None


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"pay": "1.005"}, "2 decimals"),
        ({"pay": -1}, "greater than or equal to 0"),
        ({"pay": "nan"}, "finite"),
        ({"pay": None}, "need pay"),
        ({"currency": '"GBP"'}, "does not pay in GBP"),
        ({"countries": '["usa"]'}, "two capitals"),
    ],
)
def test_pay_that_cannot_be_paid_is_refused(keys, complaint):
    with pytest.raises(InputError, match=complaint):
        design("mturk", **keys)


def test_launching_contacts_no_platform_and_publishing_waits_for_confirmation(recruit, via, setwise):
    study = recruit(via, publish=False)
    with pytest.raises(InputError, match="--yes"):
        setwise("publish", "zoo", "--live")
    assert study.fake.calls == []
    printed = study.run("publish")
    assert "15.00 USD, at 6 minutes" in printed
    assert {"mturk": "up to 8.24 USD", "prolific": "up to 10.40 USD"}[via] in printed
    assert study.fake.on_offer == 4


def test_hits_come_in_nines_and_share_one_qualification(recruit):
    fake = recruit("mturk", per_condition=10, countries='["US", "GB"]', min_approval_percent=95).fake
    assert [hit["MaxAssignments"] for hit in fake.hits.values()] == [9, 9, 2]
    assert fake.balance == 10_000 - 20 * Decimal("1.80")
    for hit_id, hit in fake.hits.items():
        repeat, approval, locale = hit["QualificationRequirements"]
        assert ([repeat["QualificationTypeId"]], repeat["Comparator"]) == (list(fake.qualifications), "DoesNotExist")
        assert (approval["IntegerValues"], len(locale["LocaleValues"])) == ([95], 2)
        assert fake.question_url(hit_id) == f"{PUBLIC_URL}/s/zoo/"


def test_the_prolific_study_has_its_reward_in_hundredths_and_no_code_that_approves(recruit):
    (study,) = recruit("prolific", pay="1.15").fake.studies.values()
    assert study["reward"] == 115
    assert study["external_study_url"] == (
        PUBLIC_URL + "/s/zoo/?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    )
    actions = [code["actions"][0]["action"] for code in study["completion_codes"]]
    assert actions == ["MANUALLY_REVIEW", "REQUEST_RETURN", "REQUEST_RETURN"]


def test_a_first_batch_is_extended_to_the_target_and_no_further(recruit, via):
    study = recruit(via, publish=False, per_condition=6)
    study.run("publish", "--places", 2)
    study.finisher("A1"), study.finisher("A2")
    with pytest.raises(InputError, match="only 10 more"):
        study.run("publish", "--places", 11)
    study.run("publish")
    assert study.fake.on_offer == 10
    assert [posting.places for posting in study.books.postings] == {"mturk": [9, 3], "prolific": [12]}[via]
    with pytest.raises(InputError, match="all the places that it needs"):
        study.run("publish")


def test_one_confirmation_publishes_once_however_often_it_is_sent(recruit, via):
    study = recruit(via, publish=False)

    def confirm():
        with suppress(InputError):
            campaign_publish(study.campaign, places=1, offered=0)

    together(confirm, 3)
    confirm()
    assert study.fake.on_offer == 1


def test_unpublishing_stops_the_places_and_publishing_offers_the_same_ones_again(recruit, via):
    study = recruit(via)
    study.run("unpublish")
    study.periodic_check()
    assert study.fake.on_offer == 0
    assert "0 new, and 4 that were stopped" in study.run("publish")
    study.periodic_check()
    assert (study.fake.on_offer, Posting.objects.count()) == (4, 1)


@pytest.mark.parametrize("mishap", ["lose-reply", "drop"])
def test_a_lost_reply_to_creating_never_doubles_the_places(recruit, via, mishap):
    study = recruit(via, publish=False)
    study.fake.mishaps[CREATE_CALL[via]] = [mishap]
    for complaint in ("did not reply", "all the places that it needs"):
        with pytest.raises(InputError, match=complaint):
            study.run("publish")
    time_passes(minutes=6)
    with suppress(InputError):  # the lost HIT has been found
        study.run("publish")
    assert (study.fake.on_offer, study.books.vacant) == (4, 4)


@pytest.mark.parametrize("mishap", ["lose-reply", "drop"])
def test_a_lost_reply_to_extending_never_doubles_the_places(recruit, via, mishap):
    study = recruit(via, publish=False)
    study.run("publish", "--places", 1)
    study.fake.mishaps.update(CreateAdditionalAssignmentsForHIT=[mishap], extend=[mishap])
    with pytest.raises(InputError, match="did not reply"):
        study.run("publish")
    with suppress(InputError):
        study.run("publish")
    assert (study.fake.on_offer, study.books.vacant) == (4, 4)


def test_a_balance_that_runs_out_midway_leaves_the_rest_to_be_published_later(recruit):
    study = recruit("mturk", publish=False, per_condition=10)
    study.fake.balance, study.fake.mishaps["CreateHIT"] = 20, ["throttle"] * 2
    with pytest.raises(InputError, match=r"insufficient funds.*after 1 of 3"):
        study.run("publish")
    study.fake.balance = 100
    study.periodic_check()
    assert (study.fake.on_offer, study.books.missing) == (9, 11)
    study.run("publish")
    assert study.fake.on_offer == 20


def test_a_prolific_draft_that_could_not_be_funded_is_published_later_and_not_made_again(recruit):
    study = recruit("prolific", publish=False)
    study.fake.balance = 0
    with pytest.raises(InputError, match="insufficient funds"):
        study.run("publish")
    study.fake.balance = 10_000
    study.run("publish")
    assert (study.fake.on_offer, len(study.fake.studies)) == (4, 1)


@pytest.mark.parametrize(
    ("setting", "value", "complaint"),
    [
        ("fee", 1, "would charge"),
        ("fee", -1, "price is unknown"),
        ("currency", "GBP", "in GBP"),
        ("currency", None, "which currency"),
        ("study_currency", "GBP", "in GBP"),
    ],
)
def test_a_prolific_study_that_would_cost_other_than_was_confirmed_stays_unpublished(
    recruit, setting, value, complaint
):
    study = recruit("prolific", publish=False)
    setattr(study.fake, setting, value)
    with pytest.raises(InputError, match=complaint):
        study.run("publish")
    assert (study.fake.studies, study.books.postings) == ({}, [])


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"minutes": None}, "has no minutes"),
        ({"budget": "10.39"}, "over its budget"),
        ({"pay": "0.79"}, r"7\.90 USD an hour, under Prolific's minimum of 8\.00"),
        ({"pay": "0.79", "minimum_hourly": 12}, "under Prolific's minimum"),
    ],
)
def test_publishing_is_refused_with_the_reason(recruit, keys, complaint):
    study = recruit("prolific", publish=False, **keys)
    with pytest.raises(InputError, match=complaint):
        study.run("publish")
    assert study.fake.calls == []


def test_nothing_is_published_that_people_could_not_reach(recruit, settings):
    study = recruit("mturk", publish=False)
    settings.PUBLIC_URL = ""
    with pytest.raises(InputError, match="SETWISE_PUBLIC_URL"):
        study.run("publish")
    study.run("pause")
    with pytest.raises(InputError, match="is not open"):
        study.run("publish")


def test_publishing_warns_of_a_low_rate_and_of_a_study_that_was_set_up_by_hand(recruit):
    study = recruit("mturk", publish=False, minimum_hourly=16)
    Person(arrival=MTURK)
    printed = study.run("publish")
    assert "15.00 USD an hour, under the study's minimum of 16.00 USD" in printed
    assert "People have already joined" in printed


def test_the_budget_counts_places_that_are_already_on_offer(recruit):
    study = recruit("mturk", publish=False, budget="6.18")
    study.run("publish", "--places", 2)
    with pytest.raises(InputError, match="over its budget"):
        study.run("publish", "--places", 2)
    study.run("publish", "--places", 1)
    assert study.books.promised == study.books.cap
