"""One running server, spoken to through pygls's client. Importing this is slow."""

import asyncio
import logging
import threading
from collections.abc import Callable
from typing import Any

from cattrs import Converter
from lsprotocol.types import ResponseError, ResponseErrorMessage
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage

from assay.core.errors import AssayError
from assay.core.text import one_line
from assay.language_servers.answers import Json, RefusedError, ServerError
from assay.sandbox.command import Command
from assay.sandbox.dialogue import Dialogue
from assay.sandbox.isolation import Isolation
from assay.system.background import end
from assay.workspace.snapshot import Snapshot

HUNG_SECONDS = 60
_LIFETIME = 24 * 60 * 60
_TRY_AGAIN = (-32800, -32801, -32802)
"""The codes with which a server drops a request because its own state has changed."""
_TRIES = 5
_IGNORED = """
    window/logMessage window/showMessage window/showMessageRequest window/workDoneProgress/create
    $/progress telemetry/event client/unregisterCapability workspace/diagnostic/refresh
"""

# Otherwise Python prints pygls's remarks on unknown messages to the user's terminal.
logging.getLogger("pygls").addHandler(logging.NullHandler())


class Connection:
    """It starts the server in the sandbox, with `snapshot` as its disk."""

    def __init__(self, isolation: Isolation, snapshot: Snapshot, run: tuple[str, ...]) -> None:
        self.dialogue = Dialogue()
        self._client = JsonRPCClient(converter_factory=_plain_json)
        self._client.protocol.set_writer(self.dialogue)
        for method in _IGNORED.split():
            self.on(method, lambda _: None)
        command = Command(run, _LIFETIME, dialogue=self.dialogue)
        self._process = asyncio.create_task(_run(isolation, snapshot, command))
        self._reading = asyncio.create_task(self._read())

    @property
    def has_ended(self) -> bool:
        return self._process.done()

    def on(self, method: str, handler: Callable[[Any], object]) -> None:
        # pygls sets attributes on a handler, which a bound method does not allow.
        self._client.feature(method)(lambda params: handler(params))

    def notify(self, method: str, params: Json) -> None:
        self._client.protocol.notify(method, params)

    async def request(self, method: str, params: Json, tries: int = _TRIES) -> Any:
        """Raises RefusedError, or ServerError."""
        await self.until(self.dialogue.begun)
        try:
            return await self._answer(self._client.protocol.send_request_async(method, params))
        except JsonRpcException as error:
            if error.code in _TRY_AGAIN and tries > 1:
                return await self.request(method, params, tries - 1)
            raise RefusedError(one_line(error.message or "", 300)) from error

    async def until(self, event: asyncio.Event) -> None:
        if not event.is_set():
            await self._answer(asyncio.create_task(event.wait()))

    async def close(self) -> None:
        """There is no need to shut it down in order, since nothing that it wrote is kept."""
        await end(self._process, self._reading)

    async def _answer(self, awaited: "asyncio.Future[Any]") -> Any:
        try:
            either = [awaited, self._process]
            await asyncio.wait(either, timeout=HUNG_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if awaited.done():
                return awaited.result()
        finally:
            awaited.cancel()
        if not self.has_ended:
            raise ServerError(f"did not answer for {HUNG_SECONDS} s")
        raise ServerError("was stopped" if self._process.cancelled() else self._process.result())

    async def _read(self) -> None:
        try:
            await run_async(threading.Event(), self.dialogue.stdout, self._client.protocol)
        finally:
            self.dialogue.close()


async def _run(isolation: Isolation, snapshot: Snapshot, command: Command) -> str:
    """Run a server to its end, and say how that came."""
    try:
        done = await isolation.run(snapshot, command)
    except AssayError as error:
        return f"could not start ({one_line(str(error), 300)})"
    last = one_line(" ".join(done.output.strip().splitlines()[-3:]), 1000)
    return f"exited with status {done.exit_code}" + (f" ({last})" if last else "")


def _plain_json() -> Converter:
    """Leaves messages as JSON. lsprotocol's classes would drop one for any field out of spec."""
    converter = Converter()
    for kind, fields in {
        JsonRPCNotification: ("method", "params"),
        JsonRPCRequestMessage: ("id", "method", "params"),
        JsonRPCResponseMessage: ("id", "result"),
    }.items():
        converter.register_structure_hook(kind, _taking("jsonrpc", *fields))
    converter.register_structure_hook(ResponseErrorMessage, _error)
    return converter


def _taking(*fields: str) -> Callable[[Json, Any], Any]:
    return lambda message, kind: kind(**{field: message.get(field) for field in fields})


def _error(message: Json, _: object) -> ResponseErrorMessage | JsonRPCResponseMessage:
    if not (error := message["error"]):
        return JsonRPCResponseMessage(message["id"], message["jsonrpc"], message.get("result"))
    return ResponseErrorMessage(message["id"], ResponseError(error["code"], error["message"]))
