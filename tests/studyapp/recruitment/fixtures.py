"""The fakes, and a study that recruits from one of them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.urls import reverse

from studyapp.models import Campaign, Payment, Posting
from studyapp.recruitment.accounting.books import Books
from studyapp.recruitment.accounting.disagreements import disagreements
from studyapp.recruitment.platforms import base
from studyapp.recruitment.reconciling import reconcile_due
from studyapp.recruitment.recruiters.mturk import LIVE, SANDBOX
from tests.studies import ANIMALS, Person
from tests.studyapp.recruitment import fake_mturk, fake_prolific

PUBLIC_URL = "https://study.example.org"  # it is written into postings, and never opened
PAY = {"pay": "1.50", "bonus_per_correct": "0.07", "minutes": 6, "per_condition": 2}


def recruitment(via, **keys):
    lines = [f"{key} = {value}" for key, value in (PAY | keys).items() if value is not None]
    return "\n".join(["[recruitment]", f'via = "{via}"', *lines])


def work_through(person, *, correct=2):
    """Answer practice rightly, and that many of the trials that count."""
    for trial in person.row.trials.select_related("item").order_by("number"):
        right = trial.role == "practice" or (trial.role == "main" and (correct := correct - 1) >= 0)
        wrong = next(label for label in ANIMALS if label != trial.item.label)
        person.answer(trial.number, label=trial.item.label if right else wrong)
    return person.finish().json()


def url(study, page, *rest):
    return reverse(f"admin:studyapp_campaign_{page}", args=[study.campaign.pk, *rest])


def together(action, count):
    gate = threading.Barrier(count)

    def in_thread(_):
        gate.wait(10)
        try:
            return action()
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(in_thread, range(count)))


def time_passes(**duration):
    for model in (Payment, Posting):
        model.objects.update(changed_at=F("changed_at") - timedelta(**duration))


class Recruiting:
    """A launched study, as its researcher and its participants handle it."""

    def __init__(self, fake, version, setwise):
        self.fake, self.version, self.setwise = fake, version, setwise

    def run(self, command, *arguments):
        confirmations = ["--live", "--yes"] if command in ("publish", "pay", "review", "settle") else []
        return self.setwise(command, "zoo", *arguments, *confirmations)

    def finisher(self, name, *, correct=2, submits=True):
        arrival = self.fake.accept(name)
        work_through(Person(arrival=arrival), correct=correct)
        if submits:
            self.fake.submit(arrival)
        return arrival

    def periodic_check(self):
        Campaign.objects.update(due_at=F("due_at") - timedelta(minutes=2))
        reconcile_due()

    @property
    def campaign(self):
        return Campaign.of(self.version)

    @property
    def books(self):
        return Books(self.campaign)

    @property
    def disagreements(self):
        return [(found.account.person, found.text) for found in disagreements(self.books)]


@pytest.fixture
def platforms(monkeypatch, settings, tmp_path):
    """Dummy credentials, and every endpoint on loopback, for this process and those that it starts."""
    fakes = {
        "mturk": fake_mturk.FakeMechanicalTurk(LIVE),
        "sandbox": fake_mturk.FakeMechanicalTurk(SANDBOX),
        "prolific": fake_prolific.FakeProlific(),
    }
    variables = {
        "SETWISE_MTURK_URL": fakes["mturk"].url,
        "SETWISE_MTURK_SANDBOX_URL": fakes["sandbox"].url,
        "SETWISE_PROLIFIC_URL": fakes["prolific"].url,
        "AWS_ACCESS_KEY_ID": fake_mturk.KEY_ID,
        "AWS_SECRET_ACCESS_KEY": fake_mturk.SECRET,
        "AWS_CONFIG_FILE": str(tmp_path / "no-aws-config"),
        "PROLIFIC_API_TOKEN": fake_prolific.TOKEN,
        "no_proxy": "127.0.0.1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(base, "THROTTLE_PAUSES", [0, 0, 0])
    settings.PUBLIC_URL = PUBLIC_URL
    yield fakes
    for fake in fakes.values():
        fake.close()


@pytest.fixture
def recruit(platforms, launch, setwise):
    def start(via, *, publish=True, trials="count = 3\npractice = 1", more="", **keys):
        version = launch(trials=trials, more=f"{recruitment(via, **keys)}\n{more}")
        study = Recruiting(platforms.get(via), version, setwise)
        if publish:
            study.run("publish")
        return study

    return start


@pytest.fixture(params=["mturk", "prolific"])
def via(request):
    return request.param
