from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from studyapp.database import database_prepare
from studyapp.jobs.arguments import ReportArguments
from studyapp.management.base import DataCommand, output_folder
from studyapp.management.terminal import Bars


class Command(DataCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME|TRIALS.csv")
        super().add_arguments(parser)
        parser.add_argument(
            "--by",
            nargs="+",
            action="extend",
            default=[],
            metavar="COLUMN",
            help="also compare within each value of these columns",
        )
        parser.add_argument("--slides", action="store_true", help="use the conventions of Babbar's published tables")

    def handle(self, **options: Any) -> None:
        choices = {"simulated": options["simulated"], "split_by": options["by"], "slides": options["slides"]}
        path = Path(options["name"])
        if path.suffix or path.name != options["name"]:  # a study's name holds no dot and no slash
            from studyapp.reporting.report import write_report

            with Bars() as bars:
                write_report(
                    path / "trials.csv" if path.is_dir() else path,
                    output_folder(options["out"]),
                    progress=bars,
                    **choices,
                )
        else:
            database_prepare()
            self.run_job(ReportArguments(**choices), self.version(options), out=output_folder(options["out"]))
        self.say(f"Wrote {options['out'] / 'report.html'}")
