import sys
from argparse import ArgumentParser
from typing import Any

from studyapp.design.lifecycle import launch_concerns, study_named, version_launch, version_numbered
from studyapp.management.addresses import site_url
from studyapp.management.base import SetwiseCommand, positive


class Command(SetwiseCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--study-version", type=positive, metavar="N", help="default: the newest")
        parser.add_argument("--yes", action="store_true", help="confirm whatever it would ask")

    def handle(self, *, name: str, study_version: int | None, yes: bool, **_: Any) -> None:
        study = study_named(name)
        version = version_numbered(study, study_version) if study_version else study.newest
        if concerns := launch_concerns(version):
            if yes:
                self.say("\n".join(concerns))
            elif sys.stdin.isatty():
                yes = input("\n".join([*concerns, "Launch anyway? [y/N] "])).strip().lower() in ("y", "yes")
        version_launch(version, confirmed=yes, by=None)
        self.say(f"{version} is open. Its design is frozen, with the hash {version.design_hash[:12]}.")
        self.say(f"While `setwise serve` runs, participants join at {site_url()}{version.study.get_absolute_url()}")
