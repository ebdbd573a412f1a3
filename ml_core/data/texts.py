"""A table's text, read in pieces so that a large file is never in memory whole."""

import gzip
import io
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ml_core.data.input_files import form_of
from ml_core.errors import InputError
from ml_core.options import reading_text

MAX_UNPACKED = 2**31
BLOCK = 2**18
TEXT_FORMS = {".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson", ""}


def clean(text: str) -> str:
    """Fixed-width exports pad with NUL, which PostgreSQL cannot store, and a Mac writes é as two characters."""
    return unicodedata.normalize("NFC", text.replace("\0", ""))


class CleanText(io.TextIOBase):
    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def read(self, size: int | None = -1, /) -> str:
        """To the end of a line, so that no letter is parted from its accent."""
        while piece := self._file.read(size or -1) + self._file.readline():
            if cleaned := clean(piece):
                return cleaned
        return ""

    def blocks(self) -> Iterator[str]:
        return iter(lambda: self.read(BLOCK), "")

    def lines(self) -> Iterator[str]:
        for block in self.blocks():
            yield from io.StringIO(block)

    def rewound(self) -> "CleanText":
        self._file.seek(0)
        return self


@contextmanager
def open_text(path: Path) -> Iterator[CleanText]:
    """A UTF-8 file, which may be gzipped."""
    is_packed = path.suffix.lower() == ".gz"
    with reading_text(path):
        try:
            if is_packed:
                _check_unpacked_size(path)
            with (gzip.open if is_packed else open)(path, "rt", encoding="utf-8-sig") as file:
                yield CleanText(file)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"{path.name}: cannot be unpacked ({error}). Download or gzip it again.") from None
        except UnicodeDecodeError:
            if form_of(path) in TEXT_FORMS:
                raise
            raise InputError(
                f"{path.name}: a {form_of(path)} file cannot be read as a table. Save it as CSV UTF-8, .xlsx, JSON "
                "Lines or Parquet."
            ) from None


def _check_unpacked_size(path: Path) -> None:
    with gzip.open(path) as file:
        if file.seek(MAX_UNPACKED + 1) > MAX_UNPACKED:
            raise InputError(f"{path.name}: unpacks to over {MAX_UNPACKED // 2**30} GB. Unpack it yourself.")
