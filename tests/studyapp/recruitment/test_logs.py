import logging
from contextlib import suppress

from django.contrib.admin.models import LogEntry

from ml_core.errors import InputError
from studyapp.jobs.arguments import PayArguments
from studyapp.jobs.queueing import job_submit
from studyapp.jobs.running import job_run
from tests.studyapp.recruitment.fixtures import time_passes


def test_no_log_holds_a_credential_or_a_platforms_id_even_at_debug_level_when_calls_fail(
    recruit, via, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "dummy-session-token")
    study = recruit(via)
    arrivals = [study.finisher("AFINISHER"), study.finisher("ACLOSED"), study.fake.accept("ASTRANGER")]
    ids = [arrival.get("assignmentId") or arrival["SESSION_ID"] for arrival in arrivals]
    study.fake.submit(arrivals[2])
    study.fake.closed_accounts.add("ACLOSED")  # the fakes' refusal quotes the id
    study.periodic_check()
    study.run("review", ids[0], "--approve")
    study.run("review", ids[2], "--reject", "No answers. " * 10)
    study.fake.mishaps.update(ApproveAssignment=["drop"], review=["drop"], SendBonus=["fault"], pay=["fault"])
    for _ in range(3):
        arguments = {"campaign": study.campaign.pk, "tickets": [payment.ticket for payment in study.books.payable]}
        job_run(job_submit(PayArguments(**arguments), owner=study.version.study.owner, version=study.version).pk)
        time_passes(hours=1)
        study.periodic_check()
    assert "ACLOSED" in study.version.jobs.latest("pk").error
    for variable in ("AWS_ACCESS_KEY_ID", "PROLIFIC_API_TOKEN"):
        monkeypatch.setenv(variable, "dummy-but-mistyped")
    with suppress(InputError):
        study.run("pay")

    logged = "\n".join([caplog.text, *LogEntry.objects.values_list("change_message", flat=True)])
    assert "Approved the work of p1-0001" in logged
    assert [text for text in ["dummy-", "AFINISHER", "ACLOSED", "ASTRANGER", *ids] if text in logged] == []
