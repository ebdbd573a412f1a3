"""A pilot is whole or does not count, and a build or a pilot lets other writers in."""

import threading
import time

import pytest
from django.db import connection

from ml_core.errors import InputError
from ml_core.progress import silent
from studyapp.accounts import researcher
from studyapp.building import build as building
from studyapp.building.leftovers import leftovers_remove
from studyapp.building.submission import build_from_file
from studyapp.jobs.arguments import SimulateArguments
from studyapp.jobs.queueing import job_cancel, job_submit
from studyapp.jobs.running import job_run
from studyapp.models import Item, Job, Participant, Study, Worker
from studyapp.models.turns import write_in_turns
from tests.studyapp.admin.forms import ADMIN
from tests.studyapp.kills import killed


def pilot(version, participants):
    return job_submit(SimulateArguments(participants=participants), owner=researcher(), queue="here", version=version)


def test_a_rebuild_cancelled_at_its_last_moment_keeps_the_pilot(build, setwise, data, monkeypatch):
    draft = build()
    setwise("simulate", "zoo", "--participants", 6)
    job = build_from_file(data / "study.toml", owner=researcher(), here=True, progress=silent)
    save = building._items_save
    monkeypatch.setattr(building, "_items_save", lambda *arguments: (save(*arguments), job_cancel(job)))
    job_run(job.pk)
    assert (Study.with_hidden.get().versions.get(), draft.participants.count()) == (draft, 6)
    assert Item.objects.count() == draft.items.count()


def test_a_killed_pilot_is_never_used_and_is_removed(build, setwise, client, owner, tmp_path):
    version = build()
    Study.objects.update(owner=owner)
    killed("simulate", "zoo", "--participants", 6, after="studyapp.participation.simulation.write_in_turns")
    assert version.participants.values("group").distinct().count() == 1
    for chosen in ([], ["--study-version", 1]):
        with pytest.raises(InputError, match="last pilot of zoo, version 1 has not finished"):
            setwise("export", "zoo", "--simulated", "--out", tmp_path / "out", *chosen)
    page = client.get(f"{ADMIN}/study/{version.study_id}/change/").text
    assert "last pilot has not finished" in page
    assert ">0 simulated participants" in page
    leftovers_remove()
    assert not Participant.objects.exists()
    setwise("simulate", "zoo", "--participants", 6)
    assert "Wrote 6 participants" in setwise("export", "zoo", "--simulated", "--out", tmp_path / "out")


def test_of_two_pilots_at_once_the_newer_wins_and_the_other_says_so(build):
    version = build()
    first, second = pilot(version, 6), pilot(version, 10)

    def start_second_midway(*_):
        if version.participants.exists():
            leftovers_remove()
            assert version.participants.exists()
            job_run(second.pk)

    job_run(first.pk, watcher=start_second_midway)
    first.refresh_from_db()
    assert (first.state, Job.objects.get(pk=second.pk).state) == ("failed", "done")
    assert "Another pilot" in first.error
    assert [group.participants.count() for group in version.groups.all()] == [5, 5]


def test_a_pilot_with_too_many_trials_is_refused_and_the_earlier_one_stays(build, setwise):
    version = build(trials="count = 100\npractice = 0")
    setwise("simulate", "zoo", "--participants", 2)
    with pytest.raises(InputError, match="With 100 trials each, ask for 50,000 participants or fewer"):
        setwise("simulate", "zoo", "--participants", 50_001)
    version.refresh_from_db()
    assert (version.participants.count(), version.pilot_unfinished) == (2, False)


def test_a_waiting_writer_gets_in_between_the_turns_of_two_long_writes(database):
    """They go on until it has had its turn ten times, or until their rows run out."""
    served, running_out = threading.Event(), []

    def write(rows):
        if not served.is_set():
            Worker.objects.filter(name="nobody").delete()
            time.sleep(0.01)
            running_out.append(rows[0] == 999)

    def long_write():
        write_in_turns(write, range(1000), at_once=1)
        connection.close()

    threads = [threading.Thread(target=long_write) for _ in range(2)]
    for thread in threads:
        thread.start()
    for number in range(10):
        time.sleep(0.02)
        Study.objects.filter(name=str(number)).update(hidden=True)
    served.set()
    for thread in threads:
        thread.join()
    assert running_out
    assert not any(running_out)


def test_studies_are_numbered_without_gaps_however_often_they_are_built(build):
    first = build().study_id
    build()
    assert build(name="farm").study_id == first + 1
