"""Plain SQL, for the paths where building queries and model instances would be most of the cost."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from typing import Any

from django.db import connection, models, transaction

ON_SQLITE = connection.vendor == "sqlite"

# SQLite has one writer, and the others poll for their turn with growing sleeps. Threads can queue instead.
_turn = threading.RLock() if ON_SQLITE else nullcontext()


@contextmanager
def short_transaction() -> Iterator[None]:
    with _turn, transaction.atomic():
        yield


def insert_rows(
    model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], *, first_stands: bool = False
) -> None:
    """Insert values that are already as the database wants them: JSON as text, and times through `timestamp`."""
    names = ", ".join(f'"{column}"' for column in columns)
    statement = f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({', '.join(['%s'] * len(columns))})"
    with connection.cursor() as cursor:
        cursor.executemany(statement + (" ON CONFLICT DO NOTHING" if first_stands else ""), list(rows))


def select_rows(statement: str, parameters: Sequence[Any]) -> list[Any]:
    """JSON comes back as text, and SQLite gives booleans as 0 and 1."""
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall()


def update_rows(statement: str, parameters: Sequence[Any]) -> int:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.rowcount


def trials_delete(participant_ids: Sequence[int]) -> None:
    """With their answers. Django's cascade would load every trial first."""
    theirs = f"studyapp_trial WHERE participant_id IN ({', '.join(['%s'] * len(participant_ids))})"
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM studyapp_answer WHERE trial_id IN (SELECT id FROM {theirs})", participant_ids)
        cursor.execute(f"DELETE FROM {theirs}", participant_ids)


def items_delete(version_id: int, ranks: Sequence[int]) -> None:
    """Those from the first of these ranks to the last. Django would load them first."""
    statement = 'DELETE FROM studyapp_item WHERE version_id = %s AND "rank" BETWEEN %s AND %s'
    with connection.cursor() as cursor:
        cursor.execute(statement, [version_id, ranks[0], ranks[-1]])


def timestamp(moment: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(moment)
