"""A snapshot of everything that a study or an experiment reads, in one folder that can move between machines."""

import hashlib
import json
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from ml_core.data.columns import headings_for
from ml_core.data.image_archive import ImageArchive
from ml_core.data.input_files import Account, Columns, InputFile
from ml_core.data.items import import_items
from ml_core.data.layout import Data
from ml_core.data.manifest import IMAGES, IMAGES_OF_0_1, ITEMS, MANIFEST, Manifest
from ml_core.data.passed_over import note_passed_over
from ml_core.data.paths import Folder
from ml_core.errors import InputError, refuse_problems, suggestion
from ml_core.progress import Progress, silent


@dataclass(frozen=True)
class Sources:
    """Later changes to the researcher's own files do not reach a snapshot."""

    folder: Path
    _: KW_ONLY
    columns: Columns | None = None  # by default, those that the items were read with
    account: Account = field(default_factory=Account, compare=False)  # of the files that have been read from it

    @classmethod
    def gather(
        cls, out: Path, *, origin: Folder, items: Data | str | None, files: Iterable[str], progress: Progress = silent
    ) -> "Sources":
        """Check and copy `items` with their images, and copy the other `files`, into the empty folder `out`."""
        paths = {name: origin.find(name) for name in files}
        refuse_problems(
            "A file is missing",
            [
                f'"{name}" does not exist. Paths are relative to the file that names them.'
                for name, path in paths.items()
                if not path.is_file()
            ],
        )
        if items is None:
            return cls._write(out, Manifest(), None, paths)
        data, account = Data(items=items) if isinstance(items, str) else items, Account()
        found = import_items(data, origin, out / IMAGES, account, progress)
        note_passed_over(data.items, origin, [*found.files, *map(str, paths.values())], account)
        manifest = Manifest(
            items=data.items,
            layout=data.model_dump(include={"columns", "image", "show"}, exclude_defaults=True),
            headings=found.headings,
            ids_refusal=found.ids_refusal,
            notes=account.notes,
        )
        return cls._write(out, manifest, found.table.rows, paths)

    def amended(
        self, out: Path, *, files: Mapping[str, Path], without: Collection[str] = (), items: pd.DataFrame | None = None
    ) -> "Sources":
        """A copy in the empty folder `out`, with files added, replaced or left out, or with changed `items`.

        Whoever changes the items has seen their ids, so files can be matched to those even if they are row numbers.
        """
        if self.images:
            shutil.copyfile(self.images.path, out / self.images.path.name)
        paths = {name: self.path(name) for name in self.file_names if name not in without} | dict(files)
        if items is None:
            return self._write(out, self._manifest, self.items, paths)
        return self._write(out, self._manifest.model_copy(update={"ids_refusal": ""}), items, paths)

    @classmethod
    def _write(cls, out: Path, manifest: Manifest, table: pd.DataFrame | None, paths: Mapping[str, Path]) -> "Sources":
        copies = {name: f"files/{number}/{path.name}" for number, (name, path) in enumerate(paths.items())}
        for name, copy in copies.items():
            (out / copy).parent.mkdir(parents=True)
            shutil.copyfile(paths[name], out / copy)
        if table is not None:
            (out / ITEMS).write_text(json.dumps({name: cells.tolist() for name, cells in table.items()}))
        (out / MANIFEST).write_text(json.dumps(manifest.model_dump() | {"files": copies}))
        return cls(out)

    def read_as(self, data: Data) -> "Sources":
        """This snapshot for a study whose [data] is `data`, which cannot change how the items were read."""
        if data.items != self.items_name:
            raise InputError(f'data.items: "{data.items}" is not among the uploaded files. Write "{self.items_name}".')
        stored, shown = self.data, "image" if self.images else "text"
        differences = {
            "columns": self._renamed_in_items(data.columns) != self._renamed_in_items(stored.columns),
            "image": data.image != stored.image,
            "show": data.show not in (stored.show, [shown]),
        }
        refuse_problems(
            "data",
            [
                f"{key} is not what the items were read with when they were uploaded. Change it back, or upload them "
                "again with the new line."
                for key, differs in differences.items()
                if differs
            ],
        )
        return replace(self, columns=data.columns, account=Account())

    @cached_property
    def items(self) -> pd.DataFrame:
        """A row an item, as `import_items` describes. Row numbers are those of `images`."""
        return pd.DataFrame(json.loads((self.folder / ITEMS).read_text()))

    @cached_property
    def images(self) -> ImageArchive | None:
        """None where the items are texts."""
        paths = [self.folder / name for name in (IMAGES, IMAGES_OF_0_1)]
        return next((ImageArchive(path) for path in paths if path.exists()), None)

    @property
    def items_name(self) -> str | None:
        return self._manifest.items

    @property
    def data(self) -> Data:
        """The [data] table that the items were read with."""
        return Data(items=str(self.items_name), **self._manifest.layout)

    @property
    def file_names(self) -> list[str]:
        return list(self._manifest.files)

    @property
    def notes(self) -> list[str]:
        """On all that was left unused, of the items and of the files that have been read since."""
        return [*self._manifest.notes, *self.account.notes]

    def path(self, name: str) -> Path:
        """The copy of the file that the study file calls `name`. It keeps its file name, for messages."""
        copies = self._manifest.files
        if name not in copies:
            raise InputError(f'"{name}" is not among the uploaded files. Upload it. {suggestion(name, copies)}')
        return self.folder / copies[name]

    def file(self, name: str) -> InputFile:
        """That copy, to be read with the study's names for columns."""
        columns = dict(self._columns)
        # A table of answers often repeats the true label beside them, under the same heading as the items have.
        if truth := self._renamed_in_items(columns).get("label"):
            others = [name for name in columns["label"] if not headings_for({name: [name]}, [truth])]
            columns["label"] = [*others, "label", truth]
        return InputFile(self.path(name), columns, self.account, self._manifest.ids_refusal)

    def unfound_columns(self) -> list[str]:
        """The keys of `columns` whose headings are in none of the tables that have been read."""
        seen = headings_for(self._columns, [*self._headings, *self.account.headings])
        return [ours for ours in self._columns if ours not in seen]

    def digest(self) -> str:
        """Changes when an item or a file does."""
        whole = hashlib.sha256()
        if self.items_name is not None:
            whole.update(self.items.drop(columns="_place").sort_values("id").to_json(orient="values").encode())
        for name in self.file_names:
            with self.path(name).open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()

    def _renamed_in_items(self, columns: Columns) -> dict[str, str]:
        return {ours: theirs for ours, theirs in headings_for(columns, self._headings).items() if ours != theirs}

    @property
    def _columns(self) -> Columns:
        return self._manifest.layout.get("columns", {}) if self.columns is None else self.columns

    @property
    def _headings(self) -> list[str]:
        """Of the items' table."""
        if self._manifest.headings is None:
            return list(self.items.columns) if self.items_name else []
        return self._manifest.headings

    @cached_property
    def _manifest(self) -> Manifest:
        return Manifest(**json.loads((self.folder / MANIFEST).read_text()))
