"""Setwise's own processes, started as a user starts them."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import urlsplit

import pytest
import requests
from django.db import connection

MANAGE = Path(__file__).parent.parent / "manage.py"
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def database_url():
    if connection.vendor == "sqlite":
        return f"sqlite:///{connection.settings_dict['NAME']}"
    return urlsplit(os.environ["DATABASE_URL"])._replace(path=connection.settings_dict["NAME"]).geturl()


def fill_the_disk():
    """Until this connection is closed, there is room for a few more answers only."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA max_page_count = 1")  # no page more than it has: SQLite's own "disk is full"
            return
        cursor.execute(
            "CREATE FUNCTION pg_temp.full() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
            " IF (SELECT count(*) FROM studyapp_answer) > 5 THEN RAISE disk_full; END IF; RETURN NEW; END $$"
        )
        cursor.execute(
            "CREATE TRIGGER full_disk BEFORE INSERT ON studyapp_answer FOR EACH ROW EXECUTE FUNCTION pg_temp.full()"
        )


def environment(home=None, **more):
    """Shares the test's database and files, unless it is given a home of its own."""
    variables = os.environ | {"DJANGO_SETTINGS_MODULE": "studyapp.settings", "SETWISE_ENROL_PER_MINUTE": "100000"}
    variables.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)  # only the browser tests' own process needs it
    variables |= {"SETWISE_HOME": str(home), "DATABASE_URL": ""} if home else {"DATABASE_URL": database_url()}
    return variables | more


def run(*arguments, **variables):
    command = [sys.executable, MANAGE, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**variables), capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=240
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return value


def http(url, body=None, token=""):
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers)
    with _direct.open(request, timeout=30) as response:
        return response.read() if body is None else json.load(response)


def api_session(token):
    session = requests.Session()
    session.trust_env = False
    session.headers["Authorization"] = f"Token {token}"
    return session


class Program:
    """A process in a group of its own, as a terminal would start it."""

    def __init__(self, *arguments, **variables):
        self._log = TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=environment(**variables),
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    @property
    def printed(self):
        return os.pread(self._log.fileno(), 2**20, 0).decode(errors="replace")

    def wait_to_print(self, text):
        wait_for(lambda: text in self.printed or self.process.poll() is not None)
        assert text in self.printed, self.printed

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def survivors(self):
        """Live processes of its group."""
        table = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True).stdout
        return [line for line in table.splitlines() if int(line.split()[0]) == self.process.pid and "Z" not in line]

    def kill(self):
        with suppress(ProcessLookupError):
            self.signal(signal.SIGKILL)
        self.process.wait()
        self.process.stdin.close()


@contextmanager
def started(*arguments, script=MANAGE, **variables):
    """A `setwise` command that keeps running."""
    program = Program(script, *arguments, **variables)
    try:
        yield program
    finally:
        program.kill()


@contextmanager
def redis_server(port, folder):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--dir", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
        try:
            wait_for(lambda: listening(port))
            yield
        finally:
            redis.kill()


class WebServer:
    """The web server alone, which a test can kill and start again on the same port."""

    def __init__(self, before=""):
        """`before` is Python that its process runs first."""
        self._code = f"{before}\nimport runpy; runpy.run_module('studyapp.processes', run_name='__main__')"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        self.program = Program("-c", self._code, "web", "127.0.0.1", self.port, 1)
        wait_for(lambda: listening(self.port))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.program.kill()
        wait_for(lambda: not listening(self.port))
