from argparse import ArgumentParser
from typing import Any

from studyapp.jobs.arguments import ExportArguments
from studyapp.management.base import DataCommand, output_folder


class Command(DataCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        super().add_arguments(parser)
        parser.add_argument("--platform-ids", action="store_true", help="add the ids and codes that identify people")

    def handle(self, **options: Any) -> None:
        version = self.version(options)
        out = output_folder(options["out"])
        arguments = ExportArguments(simulated=options["simulated"], platform_ids=options["platform_ids"])
        job = self.run_job(arguments, version, out=out)
        self.say(f"Wrote {job.result['participants']:,} participants of {version} to {out}")
