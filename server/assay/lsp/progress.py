"""A progress indicator for each running task, through which it can be cancelled."""

from itertools import count

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from assay.engine.worker import Runner
from assay.lsp.client import Client
from assay.plain import one_line


class Progress:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._numbers = count(1)
        self._tokens: dict[Runner, str] = {}
        self._begun: set[str] = set()

    def report(self, runner: Runner, message: str) -> None:
        if not self._client.shows_progress or not runner.running:
            return
        if runner not in self._tokens:
            self._tokens[runner] = f"assay-{runner.task.id}-{next(self._numbers)}"
            self._client.later(self._show(runner, self._tokens[runner]))
        elif (token := self._tokens[runner]) in self._begun:
            self._send(
                token, types.WorkDoneProgressReport(cancellable=True, message=one_line(message))
            )

    def cancelled(self, token: types.ProgressToken) -> None:
        for runner, ours in self._tokens.items():
            if ours == token:
                runner.cancel()

    async def _show(self, runner: Runner, token: str) -> None:
        try:
            await self._client.server.window_work_done_progress_create_async(
                types.WorkDoneProgressCreateParams(token)
            )
            message = one_line(runner.task.activity or runner.task.brief.objective)
            self._send(
                token, types.WorkDoneProgressBegin(title="Assay", cancellable=True, message=message)
            )
            self._begun.add(token)
            await runner.wait()
            self._send(token, types.WorkDoneProgressEnd(message=runner.task.outcome))
        except JsonRpcException:
            await runner.wait()
        finally:
            self._begun.discard(token)
            del self._tokens[runner]

    def _send(self, token: str, value: object) -> None:
        self._client.server.progress(types.ProgressParams(token, value))
