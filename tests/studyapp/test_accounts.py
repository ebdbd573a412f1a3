"""What ends a researcher's access, and what is logged of it."""

from io import StringIO

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from rest_framework.authtoken.models import Token

from studyapp.accounts import researcher
from tests.studies import work

OLD, NEW = "the old password", "a password nobody knows"


@pytest.fixture
def ada(database):
    """Her password was hashed by an earlier Django, with fewer rounds."""
    password = PBKDF2PasswordHasher().encode(OLD, "salt", iterations=1)
    return User.objects.create(username="ada", is_staff=True, password=password)


def with_token(user):
    return Client(headers={"Authorization": f"Token {Token.objects.create(user=user).key}"})


@pytest.mark.parametrize("way", ["herself", "a superuser", "disabled", "the command"])
def test_a_token_ends_with_its_password(ada, client, monkeypatch, way):
    api, others = with_token(ada), with_token(researcher())
    client.force_login(ada if way == "herself" else researcher())
    reset = f"/admin/auth/user/{ada.pk}/password/"
    match way:
        case "herself":
            client.post("/admin/password_change/", {"old_password": OLD, "new_password1": NEW, "new_password2": NEW})
        case "a superuser":
            client.post(reset, {"password1": NEW, "password2": NEW})
        case "disabled":
            client.post(reset, {"usable_password": "false", "unset-password": "1"})
        case "the command":
            monkeypatch.setattr("getpass.getpass", lambda prompt: NEW)
            call_command("changepassword", "ada", stdout=StringIO())
    assert (api.get("/api/v1/studies/").status_code, others.get("/api/v1/studies/").status_code) == (401, 200)


def test_logging_in_ends_no_token_although_it_renews_the_passwords_hash(ada, client):
    api = with_token(ada)
    client.post("/admin/login/", {"username": "ada", "password": OLD})
    assert User.objects.get(pk=ada.pk).password != ada.password
    assert api.get("/api/v1/studies/").status_code == 200


def test_exporting_platform_ids_is_logged_by_every_way_in(study, client, setwise, ada, tmp_path):
    study.researchers.add(ada)
    api, logged = with_token(ada), LogEntry.objects.filter(change_message__contains="platform ids").order_by("pk")
    setwise("export", "zoo", "--out", tmp_path / "plain")
    assert not logged.exists()

    setwise("export", "zoo", "--out", tmp_path / "ids", "--platform-ids")
    client.post(f"/admin/studyapp/study/{study.pk}/export/", {"platform_ids": "on"})
    api.post("/api/v1/studies/zoo/export/", {"platform_ids": True})
    work()
    who = [(entry.user.username, "command line" in entry.change_message) for entry in logged.all()]
    assert who == [("owner", True), ("owner", False), ("ada", False)]
