"""A researcher's file as a reader gets it, and the account that readers keep of what they left unused."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ml_core.errors import InputError

EXAMPLES = 5
ARCHIVES = {".zip", ".rar", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst"}

# Each of our names, with the names that the researcher's tables may have for it, the preferred one first.
Columns = Mapping[str, Sequence[str]]


@dataclass
class Account:
    """Every input row, column and file is used, or is counted here with the reason."""

    notes: list[str] = field(default_factory=list)
    headings: set[str] = field(default_factory=set)  # of every table that was read

    def note(self, place: str, sentence: str) -> None:
        if (note := f"{place}: {sentence}") not in self.notes:  # several conditions may read one file
            self.notes.append(note)

    def count(self, place: str, what: str, names: Collection[object], *, listed: int = EXAMPLES) -> None:
        """Note how many of `what` there are, if any, and name the first few."""
        if len(names):
            shown = ", ".join(str(name) for name in islice(names, listed))
            more = ", ..." if len(names) > listed else "."
            self.note(place, f"{what} ({len(names):,}): {shown}{more}")


@dataclass(frozen=True)
class InputFile:
    path: Path
    columns: Columns | None = None  # None where no study file could rename them
    account: Account = field(default_factory=Account)
    ids_refusal: str = ""  # why nothing can be matched to the items by id, where that is so

    @property
    def name(self) -> str:
        return self.path.name

    def require_item_ids(self) -> None:
        if self.ids_refusal:
            raise InputError(f"{self.name}: its rows are matched to the items by id, but {self.ids_refusal}")


AnyFile = Path | InputFile


def as_input(file: AnyFile) -> InputFile:
    return file if isinstance(file, InputFile) else InputFile(file)


def form_of(path: Path) -> str:
    """The suffix that says what a file holds: .csv for items.csv.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_archive(path: Path) -> bool:
    return form_of(path) in ARCHIVES
