"""Locks between processes, which the system releases when their holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ml_core.progress import Progress


@contextmanager
def holding(path: Path, progress: Progress, waiting: str) -> Iterator[None]:
    """Hold the lock `path`. The wait for it is reported as the step `waiting`, so it can be cancelled."""
    lock = FileLock(path)
    while not lock.is_locked:
        with suppress(Timeout):
            lock.acquire(timeout=0.5)
            break
        progress(waiting, 0.0)
    try:
        yield
    finally:
        lock.release()
