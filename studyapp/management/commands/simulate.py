from argparse import ArgumentParser
from typing import Any

from studyapp.design.lifecycle import study_named
from studyapp.design.stored import protocol_of
from studyapp.jobs.arguments import SimulateArguments
from studyapp.management.base import SetwiseCommand, positive


class Command(SetwiseCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--participants", type=positive, metavar="N", help="in all (default: the study's target)")

    def handle(self, *, name: str, participants: int | None, **_: Any) -> None:
        version = study_named(name).newest
        job = self.run_job(SimulateArguments(participants=participants or protocol_of(version).target), version)
        self.say(f"{version} has {job.result['participants']:,} simulated participants, in place of any earlier ones.")
        self.say(f"Their report:  setwise report {name} --simulated --out pilot")
