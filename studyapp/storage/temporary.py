"""Scratch space on this machine, and finding what a killed process left of it.

Whatever needs cleaning up after has a lease: a folder in the home's tmp, with a lock in it. The system frees a lock
when its process ends, however that happens, so a lease whose lock can be taken has been abandoned.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO
from uuid import uuid4

from django.conf import settings
from filelock import FileLock, Timeout

LOCK, FILES, ELSEWHERE = "lock", "files", "elsewhere"
STRAY_FILE_SECONDS = 3600


@contextmanager
def scratch(*, within: Path | None = None) -> Iterator[Path]:
    """A private temporary folder, on the home folder's disk unless it has to be `within` another folder."""
    with lease() as name:
        folder = _root() / name / FILES
        if within:
            folder = within.resolve() / f".setwise-{name}"
            (_root() / name / ELSEWHERE).write_bytes(bytes(folder))
        folder.mkdir(mode=0o700)
        yield folder


def scratch_file(*, in_memory: int = 0) -> IO[bytes]:
    """A file without a name, which no kill can leave behind. Up to `in_memory` bytes never reach the disk."""
    return SpooledTemporaryFile(max_size=max(in_memory, 1), dir=str(_root()))  # a size of 0 would mean no limit


@contextmanager
def lease() -> Iterator[str]:
    """A name that counts as live until the block or the process ends."""
    name = uuid4().hex
    lock = FileLock(_root() / name / LOCK, thread_local=False)
    with _register():
        (_root() / name).mkdir()
        lock.acquire()
    try:
        yield name
    finally:
        lock.release()  # first, because Windows cannot delete a file that is open
        lease_remove(name)


def leases() -> tuple[set[str], set[str]]:
    """This machine's live leases, and its abandoned ones."""
    with _register():
        names = {path.name for path in _root().iterdir() if path.is_dir()}
        live = {name for name in names if _is_locked(_root() / name / LOCK)}
    return live, names - live


def lease_remove(name: str) -> None:
    """With its scratch folder. What cannot be deleted now is found by the next sweep."""
    with suppress(FileNotFoundError):
        elsewhere = Path((_root() / name / ELSEWHERE).read_text(encoding="utf-8", errors="surrogateescape"))
        if elsewhere.name == f".setwise-{name}":  # a note that a kill cut short names some other folder
            shutil.rmtree(elsewhere, ignore_errors=True)
            if elsewhere.exists():
                return
    shutil.rmtree(_root() / name, ignore_errors=True)


def stray_files_remove() -> None:
    """The uploads of release 0.1.0. They go by age, because on Windows a `scratch_file` has a name too."""
    for path in _root().iterdir():
        with suppress(FileNotFoundError, PermissionError):
            if path.is_file() and time.time() - path.stat().st_mtime > STRAY_FILE_SECONDS:
                path.unlink()


def _is_locked(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except (Timeout, PermissionError):  # another account's lease cannot be judged, or removed
        return True
    except FileNotFoundError:  # its holder has just finished, and removed its folder
        return False


def _register() -> FileLock:
    """Held while a lease is made and while leases are listed, so that none is seen before it is locked."""
    return FileLock(settings.HOME / ".leases.lock")


def _root() -> Path:
    return settings.HOME / "tmp"
