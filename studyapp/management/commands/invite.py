from argparse import ArgumentParser
from typing import Any

from studyapp.design.lifecycle import invitations_require, study_named
from studyapp.management.addresses import site_url
from studyapp.management.base import SetwiseCommand, positive
from studyapp.participation import invitations


class Command(SetwiseCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        action = parser.add_mutually_exclusive_group()
        action.add_argument("--count", type=positive, metavar="N", help="make N links. Default: print the unused ones")
        action.add_argument("--cancel-unused", action="store_true", help="make every unused link stop working")
        action.add_argument("--off", action="store_true", help="let in anyone who has the study's own link again")

    def handle(self, *, name: str, count: int | None, cancel_unused: bool, off: bool, **_: Any) -> None:
        study = study_named(name)
        if cancel_unused:
            self.say(invitations.invitations_cancel(study, by=None))
        elif off:
            invitations_require(study, False, by=None)
        else:
            if count:
                shown = invitations.invitations_create(study, count, by=None)
            else:
                shown = list(invitations.unused_invitations(study))
            for invitation in shown:
                self.stdout.write(site_url() + invitation.get_absolute_url())
        # Apart from the links, so that they can be sent to a file.
        self.stderr.write(invitations.invitations_standing(study), style_func=str)
