"""Store what this release writes, for every later one to open: `python -m tests.releases.record`."""

import json
import os
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from tests import programs
from tests.manual.pages import Reader
from tests.studies import ANIMALS, study_text, write_data

RELEASES = Path(__file__).parent

CONDITIONS = {
    "none": 'advice = "none"',
    "top1": 'advice = "top1"\ntiming = "after-answer"',
    "raps": 'advice = "raps"\nshow_confidence = true',
    "d-raps": 'advice = "d-raps"',
    "similar": 'advice = "rcps-ld"\ndissimilarity = "hierarchy.csv"',
}
PROTOCOL = """
[recruitment]
per_condition = 5
pay = 1.50
bonus_per_correct = 0.05
[[survey]]
name = "about"
question = "Anything else?"
kind = "text"
"""


def take_part(site, person, *, stop_after=None):
    """Scripted. Returns the participant's token."""
    body = {"study": "zoo", "consent": True, "arrival": {"pid": f"pid{person}"}, "resume": f"secret{person}"}
    state = programs.http(f"{site}/api/participants/", body)
    token = state["token"]
    for trial in state["trials"][len(state["answered"]) : stop_after]:
        number = trial["number"]
        answer = {"number": number, "label": ANIMALS[(person * number) % 6], "ms": 900 + number}
        answer |= {"confidence": 1 + person % 10, "utility": 1 + number * person % 10}
        if not trial["advised"]:
            programs.http(f"{site}/api/answers/", {"answers": [answer | {"stage": "initial"}]}, token)
            programs.http(f"{site}/api/advice/", {"number": number}, token)
        programs.http(f"{site}/api/answers/", {"answers": [answer]}, token)
    if stop_after is None:
        programs.http(f"{site}/api/finish/", {"survey": {"trust": 1 + person % 10, "about": "=naïve, 猫"}}, token)
    return token


def run_studies(reader, results):
    """A study with people at every stage and payments made and owed, and a piloted draft on a trained model."""
    data = write_data(reader.folder, count=150)
    pd.DataFrame({"label": ANIMALS, "kind": list("iimmfm")}).to_csv(data / "hierarchy.csv", index=False)
    (data / "zoo.toml").write_text(study_text(conditions=CONDITIONS, more=PROTOCOL))
    trained = 'network = "small"\nepochs = 1\nexpert = { accuracy = 0.9 }'
    (data / "draft.toml").write_text(study_text(name="draft", model=trained, conditions=["top1", "d-raps"]))
    for command in ["build zoo.toml", "launch zoo --yes", "build draft.toml", "simulate draft --participants 4"]:
        reader.type("setwise", *command.split())

    reader.type("setwise", "serve")
    api_token = reader.type("setwise", "drf_create_token", "admin").split()[2]
    tokens = [take_part(reader.site, person) for person in range(10)]
    reader.type("setwise", "pay", "zoo", "--yes")
    tokens += [take_part(reader.site, person) for person in range(10, 20)]
    programs.http(f"{reader.site}/api/withdraw/", {}, tokens[0])
    under_way = take_part(reader.site, 20, stop_after=2)
    api = programs.api_session(api_token)
    job = api.post(f"{reader.site}/api/v1/studies/zoo/export/").json()
    programs.wait_for(lambda: api.get(job["url"]).json()["files"])

    reader.type("setwise", "export", "zoo", "--platform-ids", "--out", results)
    reader.type("setwise", "report", "zoo", "--out", "report")
    shutil.copy(data / "report/comparisons.csv", results)
    return {"api_token": api_token, "under_way": under_way, "export_job": job["id"]}


def record(out, database_url=""):
    """With an empty PostgreSQL database, the home folder is not whole by itself, so only the backup is kept."""
    out.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        with Reader(Path(folder)) as reader:
            reader.variables["DATABASE_URL"] = database_url
            facts = run_studies(reader, out / "results")
        reader.type("setwise", "shell", "-c", "Worker.objects.all().delete()")  # the server was killed, not stopped
        reader.type("setwise", "backup", out / "backup.zip")
        if not database_url:
            shutil.make_archive(out / "home", "zip", reader.home)
    (out / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")


if __name__ == "__main__":
    url = os.environ.get("DATABASE_URL", "")
    record(RELEASES / f"{version('setwise')}{'-postgresql' if url else ''}", url)
