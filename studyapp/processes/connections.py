"""The web server's open connections: accepting as many as there is room for, and dropping those that stall."""

import asyncio
import logging
import socket
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from aiohttp import web
from aiohttp.http import HttpProcessingError

# A client has this long to send a request's headers, and then to send or take each piece of a body.
STALL_SECONDS = 30
PIECE_BYTES = 16 * 1024
# When the server is full, a client that has kept it waiting for this long gives way to a newcomer.
STALL_SECONDS_WHEN_FULL = 1
WARNING_SECONDS = 60
HEADER_BYTES = 32 * 1024  # the cookies of a university's other sites can outgrow the usual 8 kB

logger = logging.getLogger(__name__)


class Connection(web.RequestHandler):
    """aiohttp's side of one socket. Its client is on the clock at all times, except while the server is working."""

    def __init__(self, connections: "Connections") -> None:
        super().__init__(
            connections.server,
            loop=asyncio.get_running_loop(),
            auto_decompress=False,
            max_line_size=HEADER_BYTES,
            max_field_size=HEADER_BYTES,
        )
        self._connections = connections
        self._socket: asyncio.Transport | None = None  # aiohttp forgets its own while a last reply is still unsent

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._socket = cast(asyncio.Transport, transport)
        self.restart_clock()

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self._socket = None
        self._connections.open.discard(self)
        self._stop_clock()

    def restart_clock(self) -> None:
        self._stop_clock()
        if self._socket:
            self._connections.waiting_since[self] = time.monotonic()

    def _stop_clock(self) -> None:
        self._connections.waiting_since.pop(self, None)

    @contextmanager
    def working(self) -> Iterator[None]:
        self._stop_clock()
        try:
            yield
        finally:
            self.restart_clock()

    def drop(self) -> None:
        self._stop_clock()
        if self._socket:
            self._socket.abort()

    def log_access(self, *_: Any) -> None:
        """There is no access log: it would hold participants' addresses and ids."""

    def log_exception(self, *_: Any, **details: Any) -> None:
        """aiohttp's own message gives the client's address, and quotes a malformed request."""
        error = details.get("exc_info")
        if not isinstance(error, HttpProcessingError | web.RequestPayloadError | ConnectionError):
            logger.error("A request failed.", exc_info=error)


class Connections:
    def __init__(self, server: web.Server, *, most: int) -> None:
        self.server = server
        self.most = most
        self.open: set[Connection] = set()
        self.waiting_since: OrderedDict[Connection, float] = OrderedDict()  # the longest wait comes first
        self._next_warning = 0.0

    async def accept(self, listener: socket.socket) -> None:
        """asyncio's own server would accept until no file is left for the database or an image."""
        loop = asyncio.get_running_loop()
        async with asyncio.TaskGroup() as starting:
            while True:
                try:
                    client, _ = await loop.sock_accept(listener)
                except OSError as error:
                    self._warn(f"A connection could not be accepted: {error.strerror}.")
                    await asyncio.sleep(0.1)
                    continue
                await self._make_room()
                connection = Connection(self)
                self.open.add(connection)
                starting.create_task(self._start(connection, client))

    async def drop_stalled(self) -> None:
        while True:
            await asyncio.sleep(1)
            while stalled := self._stalled_for(STALL_SECONDS):
                stalled.drop()

    async def _start(self, connection: Connection, client: socket.socket) -> None:
        try:
            # Otherwise the system takes megabytes of a download at once, and a slow reader looks like a stalled one.
            if hasattr(socket, "TCP_NOTSENT_LOWAT"):
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 4 * PIECE_BYTES)
            await asyncio.get_running_loop().connect_accepted_socket(lambda: connection, client)
        except OSError:  # the client has already gone
            self.open.discard(connection)
            client.close()

    async def _make_room(self) -> None:
        while len(self.open) >= self.most:
            self._warn(
                f"All {self.most:,} connections that the limit on open files allows are in use, so idle ones are "
                "closed early. Raise the hard limit (ulimit -Hn), or add --web-workers."
            )
            if stalled := self._stalled_for(STALL_SECONDS_WHEN_FULL):
                stalled.drop()
                await asyncio.sleep(0)
            else:
                await asyncio.sleep(0.01)

    def _stalled_for(self, seconds: float) -> Connection | None:
        if not self.waiting_since:
            return None
        connection, since = next(iter(self.waiting_since.items()))
        return connection if time.monotonic() - since > seconds else None

    def _warn(self, message: str) -> None:
        if time.monotonic() >= self._next_warning:
            logger.warning(message)
            self._next_warning = time.monotonic() + WARNING_SECONDS
