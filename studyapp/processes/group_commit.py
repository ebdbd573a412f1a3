"""Storing all the answers that are waiting with one commit, and replying to them only after it."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import cast

from django.core.handlers.wsgi import WSGIRequest
from django.db import DatabaseError, close_old_connections, connection, transaction
from django.http import HttpResponse

from studyapp.models.sql import ON_SQLITE, short_transaction
from studyapp.wsgi import application

MOST_IN_A_GROUP = 32  # so that locks are held for milliseconds
WRITERS = 1 if ON_SQLITE else 4


class GroupCommit:
    """Nothing waits for company: a group is whatever arrived while the writers were busy."""

    def __init__(self) -> None:
        self._waiting: list[tuple[WSGIRequest, asyncio.Future[HttpResponse | None]]] = []
        self._threads = ThreadPoolExecutor(WRITERS, "answers")
        self._writers: set[asyncio.Task[None]] = set()

    async def respond(self, request: WSGIRequest) -> HttpResponse | None:
        """None if its group failed. The request must then be run alone, so that it does not fail for another's sake."""
        outcome: asyncio.Future[HttpResponse | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, outcome))
        self._writers = {writer for writer in self._writers if not writer.done()}
        if len(self._writers) < WRITERS:
            self._writers.add(asyncio.create_task(self._write_waiting()))
        return await outcome

    async def _write_waiting(self) -> None:
        while self._waiting:
            requests, outcomes = zip(*self._waiting[:MOST_IN_A_GROUP], strict=True)
            del self._waiting[:MOST_IN_A_GROUP]
            responses = await asyncio.get_running_loop().run_in_executor(self._threads, commit_together, requests)
            for outcome, response in zip(outcomes, responses, strict=True):
                if not outcome.cancelled():
                    outcome.set_result(response)


def commit_together(requests: Sequence[WSGIRequest]) -> list[HttpResponse | None]:
    """Each view's own transaction becomes a savepoint, so a refusal undoes only that request."""
    try:
        if len(requests) == 1:
            return [cast(HttpResponse, application.get_response(requests[0]))]
        with short_transaction():
            if not ON_SQLITE:
                with connection.cursor() as cursor:  # a group holds many rows, so it gives way rather than deadlock
                    cursor.execute("SET LOCAL lock_timeout = '200ms'")
            return [_respond(request) for request in requests]
    except Exception:  # whatever it was comes up again when its request runs alone, and is reported then
        return [None] * len(requests)
    finally:
        close_old_connections()


def _respond(request: WSGIRequest) -> HttpResponse:
    response = cast(HttpResponse, application.get_response(request))
    # An error such as a full disk can end the whole transaction, with the answers that came before it.
    if response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR or transaction.get_rollback():
        raise DatabaseError("One request of a group failed.")
    return response
