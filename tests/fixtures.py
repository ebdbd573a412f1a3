"""Fixtures for the tests of the application."""

import io
import shutil

import pytest
from django.conf import settings
from django.core.cache import cache
from django.core.management import call_command

from tests.manual.pages import Reader
from tests.studies import study_text, write_data


@pytest.fixture
def database(transactional_db):
    """Really committed, because jobs beat from a thread and servers run in other processes."""
    from studyapp.participation.served import served

    yield
    served.cache_clear()
    cache.clear()
    shutil.rmtree(settings.MEDIA_ROOT, ignore_errors=True)


@pytest.fixture
def data(tmp_path):
    return write_data(tmp_path / "data")


@pytest.fixture
def reader(tmp_path):
    with Reader(tmp_path) as reading:
        yield reading


@pytest.fixture
def setwise(database):
    """Run a command in this process, and return what it printed."""

    def run(*arguments):
        printed = io.StringIO()
        call_command(*map(str, arguments), stdout=printed)
        return printed.getvalue()

    return run


@pytest.fixture
def build(setwise, data):
    from studyapp.models import Study

    def run(*, name="zoo", folder=data, **parts):
        (folder / "study.toml").write_text(study_text(name=name, **parts), encoding="utf-8")
        setwise("build", folder / "study.toml")
        return Study.objects.get(name=name).newest

    return run


@pytest.fixture
def launch(build, setwise):
    def run(**parts):
        version = build(**parts)
        setwise("launch", version.study.name, "--yes")
        version.refresh_from_db()
        return version

    return run


@pytest.fixture
def owner(database, client, django_user_model):
    """A researcher who is not a superuser, and is logged in."""
    user = django_user_model.objects.create(username="owner", is_staff=True)
    client.force_login(user)
    return user


@pytest.fixture
def study(owner, launch):
    version = launch(conditions=["top1", "d-raps", "none"])
    version.study.owner = owner
    version.study.save()
    return version.study
