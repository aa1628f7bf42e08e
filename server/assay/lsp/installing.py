"""Offering to install a task's packages for the user, once they have accepted its manifest."""

import asyncio
from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from assay.core.errors import AssayError
from assay.engine.handle import TaskHandle
from assay.engine.review.installing import UnsavedError
from assay.lsp.client import Client, as_message

_INSTALL, _LATER = "Install", "Not now"


class InstallOffers:
    """It asks once for each accept. After that, the code action menu has the offer."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._asked: set[str] = set()
        self._saved = asyncio.Event()

    def changed(self, handle: TaskHandle) -> None:
        if not (command := handle.state.install):
            self._asked.discard(handle.id)
        elif handle.id not in self._asked:
            self._asked.add(handle.id)
            self._client.later(self._offer(handle, command))

    def saved(self) -> None:
        self._saved.set()

    async def _offer(self, handle: TaskHandle, command: str) -> None:
        text = f"This change needs packages that only its draft has. Run `{command}` to get them?"
        choices = [types.MessageActionItem(title) for title in (_INSTALL, _LATER)]
        params = types.ShowMessageRequestParams(types.MessageType.Info, as_message(text), choices)
        with suppress(JsonRpcException):
            chosen = await self._client.server.window_show_message_request_async(params)
            if chosen is not None and chosen.title == _INSTALL:
                await self._install_once_saved(handle)

    async def _install_once_saved(self, handle: TaskHandle) -> None:
        told = ""
        while True:
            self._saved.clear()
            try:
                return self._client.say(await handle.install())
            except UnsavedError as error:
                if told != (told := f"{error} It will run then."):
                    self._client.say(told, types.MessageType.Warning)
            except AssayError as error:
                return self._client.say(str(error), types.MessageType.Error)
            await self._saved.wait()
