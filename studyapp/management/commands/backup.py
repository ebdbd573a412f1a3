from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from studyapp.backups.writing import backup_write
from studyapp.management.base import SetwiseCommand
from studyapp.management.terminal import Bars


class Command(SetwiseCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--allow-missing", action="store_true", help="go on although stored files have been lost")

    def handle(self, *, file: Path, allow_missing: bool, **_: Any) -> None:
        with Bars() as bars:
            missing = backup_write(file, bars, allow_missing=allow_missing)
        self.say(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB). It holds participants' ids: keep it private.")
        if missing:
            self.say(f"It lacks {len(missing):,} of the stored files, such as {missing[0]}.")
