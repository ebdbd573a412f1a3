"""What Setwise assumes of each platform, checked without spending anything.

Each test runs against the fake, and also against the real service if a lab has given its credentials. Those have
variables of their own, so that a server's token cannot start them by accident.
"""

import os
import re
from urllib.parse import urlsplit

import pytest
import requests
from django.utils import timezone

from studyapp.models import Campaign, Posting
from studyapp.recruitment.accounting.books import Books
from studyapp.recruitment.costs import fee
from studyapp.recruitment.platforms.base import Declined, NotFound
from studyapp.recruitment.platforms.prolific_http import call, whole
from tests.studyapp.recruitment.fixtures import PUBLIC_URL

SERVICES = ["fake", pytest.param("live", marks=pytest.mark.live_service)]
FREE_CALLS = re.compile(r"GET .*|POST /api/v1/(studies|study-cost-calculator)/|DELETE /api/v1/studies/\w+/")


def use_live(monkeypatch, address, **credentials):
    """`credentials` gives, for each of Setwise's variables, the one in which a lab has put its value."""
    if missing := [own for own in credentials.values() if not os.environ.get(own)]:
        pytest.skip(f"{' and '.join(missing)} must be set to call the real service")
    for name, own in credentials.items():
        monkeypatch.setenv(name, os.environ[own])
    monkeypatch.delenv(address)


@pytest.fixture(params=SERVICES)
def prolific(request, recruit, monkeypatch):
    """A study in the account's currency. No call that could publish or pay is let through."""
    if request.param == "live":
        use_live(monkeypatch, "SETWISE_PROLIFIC_URL", PROLIFIC_API_TOKEN="SETWISE_TEST_PROLIFIC_TOKEN")
        monkeypatch.setenv("PROLIFIC_PROJECT_ID", os.environ.get("SETWISE_TEST_PROLIFIC_PROJECT", ""))
    send = requests.request

    def send_if_free(method, url, **options):
        assert FREE_CALLS.fullmatch(f"{method} {urlsplit(url).path}"), "That call could spend money."
        return send(method, url, **options)

    monkeypatch.setattr(requests, "request", send_if_free)
    currency = call("GET", "users/me/", needs=["currency_code"])["currency_code"]
    return recruit("prolific", publish=False, currency=f'"{currency}"')


@pytest.fixture(params=SERVICES)
def sandbox(request, recruit, monkeypatch):
    if request.param == "live":
        keys = {"AWS_ACCESS_KEY_ID": "SETWISE_TEST_MTURK_KEY_ID", "AWS_SECRET_ACCESS_KEY": "SETWISE_TEST_MTURK_SECRET"}
        use_live(monkeypatch, "SETWISE_MTURK_SANDBOX_URL", **keys)
    return Campaign.of(recruit("mturk", publish=False).version, sandbox=True)


def created(campaign):
    books = Books(campaign)
    platform = books.recruiter.connect(campaign)
    posting = campaign.postings.create(places=1, watched_until=timezone.now())
    posting.remote_id = platform.create(posting, f"{PUBLIC_URL}/s/zoo/{books.recruiter.link_query}")
    return platform, posting


def test_a_prolific_draft_is_created_read_and_deleted(prolific):
    platform, posting = created(prolific.campaign)
    path = f"studies/{posting.remote_id}/"
    try:
        draft = call("GET", path, needs=["id"])
        listing = platform.read(posting)
        published = platform.published
    finally:
        call("DELETE", path)
    assert (draft["status"], draft["reward"]) == ("UNPUBLISHED", 150)
    assert "{{%PROLIFIC_PID%}}" in draft["external_study_url"]
    actions = [code["actions"][0]["action"] for code in draft["completion_codes"]]
    assert sorted(actions) == ["MANUALLY_REVIEW", "REQUEST_RETURN", "REQUEST_RETURN"]
    assert (listing.state, listing.places, listing.submissions, published) == (Posting.State.STOPPED, 1, [], {})
    with pytest.raises(NotFound):
        call("GET", path)


def test_prolifics_price_is_in_hundredths_and_within_the_estimate(prolific):
    options, question = prolific.books.options, {"reward": 150, "total_available_places": 10}
    price = whole(call("POST", "study-cost-calculator/", question, needs=["total_cost"])["total_cost"])
    assert 10 * options.pay <= price <= 10 * (options.pay + fee(options, options.pay))


def test_prolific_clearly_refuses_a_wrong_token(prolific, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "not-a-token")
    with pytest.raises(Declined):
        call("GET", "users/me/")


def test_a_hit_in_the_sandbox_is_created_read_and_expired(sandbox):
    platform, posting = created(sandbox)
    try:
        listing = platform.read(posting)
    finally:
        platform.stop(posting)
    assert (listing.state, listing.places, listing.submissions) == (Posting.State.OPEN, 1, [])
    assert platform.read(posting).state == Posting.State.STOPPED
