"""What a process does in the background for as long as it runs."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, connection
from django.utils import timezone

from studyapp.database import home_lock
from studyapp.models import Worker

BEAT_SECONDS = 3
LEFTOVERS_SECONDS = 60

logger = logging.getLogger(__name__)


@contextmanager
def repeating(chore: Callable[[], object], *, seconds: float) -> Iterator[threading.Thread]:
    """Each chore has a thread of its own, so that it waits for no long job and delays no other."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.is_set():
            try:
                chore()
            except Exception as error:
                logger.warning("%s failed: %s", chore.__name__, error, exc_info=not isinstance(error, DatabaseError))
                connection.close()
            ended.wait(seconds)
        connection.close()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        ended.set()


@contextmanager
def present(role: str) -> Iterator[str]:
    """Keep a row that tells every machine that this process is running. Yields its name."""
    name = f"{role}.{os.getpid()}@{socket.gethostname()}"

    def heartbeat() -> None:
        Worker.objects.update_or_create(name=name, defaults={"role": role, "heard_at": timezone.now()})

    heartbeat()  # before anything can rely on the process
    try:
        with home_lock().read_lock(), repeating(heartbeat, seconds=BEAT_SECONDS) as beating:
            yield name
    finally:
        beating.join(BEAT_SECONDS)  # or a last beat could bring the row back
        with suppress(DatabaseError):
            Worker.objects.filter(name=name).delete()
