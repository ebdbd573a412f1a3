from argparse import ArgumentParser
from typing import Any

from studyapp.design.lifecycle import stop_outcome, study_named, study_stop
from studyapp.management.base import SetwiseCommand
from studyapp.models import Version
from studyapp.recruitment.reconciling import places_withdraw


class Command(SetwiseCommand):
    state = Version.State.CLOSED

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")

    def handle(self, *, name: str, **_: Any) -> None:
        version = study_stop(study_named(name), self.state, by=None)
        self.say(f"{version} is {version.state}. {stop_outcome(version)}")
        for note in places_withdraw(version):
            self.say(note)
