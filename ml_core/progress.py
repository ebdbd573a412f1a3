"""How long work reports on itself."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

REPORTS = 5000
Result = TypeVar("Result")

# Called with what is being done and the share of that step which is done. It may raise to cancel the work.
Progress = Callable[[str, float], None]


def silent(step: str, share: float) -> None:
    """Report to nobody."""


def reported(work: Iterable[Result], total: int, step: str, progress: Progress) -> Iterator[Result]:
    """The results of `work`, with its progress. Telling of each one would cost more than a small image does."""
    every = 1 + total // REPORTS
    for done, result in enumerate(work):
        if done % every == 0:
            progress(step, done / total)
        yield result
