"""A closed version becomes final, and a place that was never used is not held."""

import json
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.db.models import F

from ml_core.errors import InputError
from studyapp.models import Answer, Participant, Version
from studyapp.participation.destinations import preview_url
from tests.studies import Person, try_enrol

ONE_EACH = "[recruitment]\nper_condition = 1"


def minutes_pass(minutes):
    time = timedelta(minutes=minutes)
    Version.objects.update(final_at=F("final_at") - time)
    Participant.objects.update(last_seen_at=F("last_seen_at") - time, started_at=F("started_at") - time)


@pytest.fixture
def exported(setwise, tmp_path):
    def run(number=1):
        setwise("export", "zoo", "--out", tmp_path / "out", "--study-version", number)
        return json.loads((tmp_path / "out/study.json").read_text(encoding="utf-8"))

    return run


@pytest.mark.parametrize("closer", ["close", "a newer launch"])
def test_those_under_way_get_idle_minutes_and_then_nothing_changes_the_data(launch, setwise, exported, closer):
    launch()
    quick, late, nearly = Person(), Person(arrival={"pid": "late"}, resume="secret"), Person().answer_all()
    assert exported()["final"] is False
    if closer == "close":
        assert "can finish until" in setwise("close", "zoo")
    else:
        launch()
    minutes_pass(19)
    code = quick.complete()["code"]
    assert late.answer(1).status_code == 200
    assert exported()["final"] is False

    minutes_pass(1)
    before = list(Participant.objects.order_by("pk").values()), Answer.objects.count()
    refusals = [
        late.answer(2),
        late.post("advice", {"number": 2}),
        late.post("comprehension", {"attempt": 1, "choices": []}),
        nearly.finish(),
    ]
    assert [refusal.json()["error"] for refusal in refusals] == ["ended"] * 4
    assert Person(arrival={"pid": "late"}).state["barred"] == "ended"
    assert Person(arrival={"pid": "late"}, resume="secret").state["barred"] == "ended"
    assert quick.finish().json()["code"] == code
    assert (list(Participant.objects.order_by("pk").values()), Answer.objects.count()) == before
    assert exported()["final"] is True

    assert late.post("withdraw", {}).status_code == 200
    assert not late.row.trials.exists()


@pytest.mark.parametrize(("idle_minutes", "status"), [(1, 200), (21, 409)])
def test_a_version_that_has_no_closing_time_is_closed_by_the_upgrade(launch, idle_minutes, status):
    launch()
    person = Person()
    Version.objects.update(state="closed")
    minutes_pass(idle_minutes)
    import_module("studyapp.migrations.0007_finalise_closed_versions").set_final_times(apps, None)
    assert person.answer(1).status_code == status
    minutes_pass(20)
    assert Version.objects.get().is_final


def test_a_paused_version_is_never_final(launch, setwise, exported):
    launch()
    person = Person()
    setwise("pause", "zoo")
    minutes_pass(100_000)
    assert person.complete()["code"]
    assert exported()["final"] is False


def test_a_final_version_opens_again_only_on_purpose_and_says_so(launch, setwise, exported):
    version = launch()
    person = Person()
    setwise("close", "zoo")
    minutes_pass(21)
    assert "has been final since" in setwise("close", "zoo")
    with pytest.raises(InputError, match="cannot be paused"):
        setwise("pause", "zoo")
    with pytest.raises(InputError, match="version 1 is final"):
        setwise("launch", "zoo")
    assert person.answer(1).json()["error"] == "ended"
    ticket = preview_url(version.groups.first()).split("preview=")[1].replace("%3A", ":")
    assert Person(arrival={"preview": ticket}).complete()["code"]

    setwise("launch", "zoo", "--yes")
    assert person.complete()["code"]
    assert "again, although its data was final" in LogEntry.objects.latest("pk").change_message
    about = exported()
    assert (about["final"], "opened again" in about["notes"][0]) == (False, True)


@pytest.mark.parametrize(("practised", "minutes"), [(False, 6), (True, 21)])
def test_a_place_that_lapsed_before_its_first_real_trial_is_not_held(launch, practised, minutes):
    launch(conditions=["top1"], more=ONE_EACH)
    lapsed = Person(resume="secret")
    if practised:
        minutes_pass(1)
        lapsed.answer(1)
    minutes_pass(minutes)
    newcomer = Person()
    assert lapsed.answer(2).json()["error"] == "place_lost"
    assert Person(resume="secret").state["barred"] == "place_lost"

    newcomer.post("withdraw", {})
    assert lapsed.answer(2).status_code == 200
    assert try_enrol().json()["error"] == "full"


def test_someone_out_of_time_is_sent_to_return_their_prolific_submission(recruit):
    study = recruit("prolific")
    person = Person(arrival=(arrival := study.fake.accept("A1")))
    study.run("close")
    minutes_pass(21)
    way_out = person.answer(1).json()["way_out"]
    assert Person(arrival=arrival).state["way_out"] == way_out
    study.fake.submit(arrival, code=way_out.rpartition("=")[2])
    study.periodic_check()
    assert [work.return_requested for work in study.books.submissions] == [True]
