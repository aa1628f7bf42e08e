"""A progress indicator for each running task, through which it can be cancelled."""

import time
from itertools import count

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from assay.core.text import one_line
from assay.engine.handle import TaskHandle
from assay.lsp.client import Client

_REPEAT_MESSAGE_SECONDS = 30


class Progress:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._numbers = count(1)
        self._tokens: dict[TaskHandle, str] = {}
        self._begun: set[str] = set()
        self._last_background = -float("inf")

    def report(self, handle: TaskHandle, message: str) -> None:
        if not self._client.shows_progress or not handle.state.running:
            return
        if handle not in self._tokens:
            self._tokens[handle] = f"assay-{handle.id}-{next(self._numbers)}"
            self._client.later(self._show(handle, self._tokens[handle]))
        elif (token := self._tokens[handle]) in self._begun:
            self._send(
                token, types.WorkDoneProgressReport(cancellable=True, message=one_line(message))
            )

    def report_background(self, message: str) -> None:
        """Report work that belongs to no single task, such as copying the workspace."""
        for handle in self._tokens:
            self.report(handle, message)
        now = time.monotonic()
        # Not every editor shows progress, so this work is also announced once in a message.
        if now - self._last_background > _REPEAT_MESSAGE_SECONDS:
            self._client.say(message)
        self._last_background = now

    def cancel(self, token: types.ProgressToken) -> None:
        for handle, ours in self._tokens.items():
            if ours == token:
                handle.cancel()

    async def _show(self, handle: TaskHandle, token: str) -> None:
        try:
            await self._client.server.window_work_done_progress_create_async(
                types.WorkDoneProgressCreateParams(token)
            )
            message = one_line(handle.state.activity or handle.state.description.objective)
            self._send(
                token, types.WorkDoneProgressBegin(title="Assay", cancellable=True, message=message)
            )
            self._begun.add(token)
            await handle.wait()
            self._send(token, types.WorkDoneProgressEnd(message=handle.state.outcome))
        except JsonRpcException:
            await handle.wait()
        finally:
            self._begun.discard(token)
            del self._tokens[handle]

    def _send(self, token: str, value: object) -> None:
        self._client.server.progress(types.ProgressParams(token, value))
