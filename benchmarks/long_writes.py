"""How long the answers of a live study wait while another study is built, piloted and deleted."""

import asyncio
import sqlite3
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pandas as pd

from benchmarks.lab import SMALL, Lab, new_lab
from benchmarks.measuring import duration, table
from benchmarks.players import play
from tests.studies import study_text, write_data

DELETE = """
from studyapp.participation.deletion import study_delete
study = Study.objects.get(name="large")
study_delete(study, by=study.owner, confirmation="large")
"""


def large_study(folder: Path, items: int) -> Path:
    write_data(folder, count=items + 2000, text=True)
    table = pd.read_csv(folder / "items.csv")
    table["split"] = ["tuning"] * 1000 + ["calibration"] * 1000 + ["study"] * items
    table.to_csv(folder / "items.csv", index=False)
    (folder / "study.toml").write_text(study_text(name="large", trials="count = 18"))
    return folder / "study.toml"


def longest_lock(database: Path, work: Future) -> float:
    """The most seconds for which the write lock was never found free, by any writer's doing."""
    longest, last_free = 0.0, time.perf_counter()
    with closing(sqlite3.connect(database, timeout=0, isolation_level=None)) as probe:
        while not work.done():
            try:
                probe.executescript("BEGIN IMMEDIATE; ROLLBACK")
                last_free = time.perf_counter()
            except sqlite3.OperationalError:
                longest = max(longest, time.perf_counter() - last_free)
            time.sleep(0.003)
    return longest


def beside_answers(lab: Lab, site: str, *command: object) -> dict[str, str]:
    waits: list[float] = []
    with ThreadPoolExecutor() as threads:
        work = threads.submit(lab.command, *command)
        lock = threads.submit(longest_lock, lab.home / "setwise.sqlite3", work)
        while not work.done():
            _, latencies = asyncio.run(play(site, people=2, at_once=2, pause=0.05))
            waits += latencies["answers"]
    return {
        "Takes": str(work.result()),
        "Longest lock": duration(lock.result()),
        "Live answers": f"{len(waits):,}",
        "Slowest answer": duration(max(waits) / 1000),
    }


def tables(options: Namespace) -> Iterator[str]:
    items, people = (5000, 500) if options.small else (500_000, 20_000)
    with new_lab(SMALL) as lab:
        lab.launch(more="[recruitment]\nper_condition = 100000")
        study_file = large_study(lab.folder / "large", items)
        works = {
            f"Build {items:,} texts": ["build", study_file],
            f"Pilot of {people:,} people": ["simulate", "large", "--participants", people],
            "Build again, over both": ["build", study_file],
            "Delete the study": ["shell", "-c", DELETE],
        }
        with lab.serving() as site:
            yield table({"Work": work} | beside_answers(lab, site, *command) for work, command in works.items())
