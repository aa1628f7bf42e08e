"""The editor's buffers, as the engine delivers hunks to them."""

from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound

from assay.draft.hunk import Hunk, Kind
from assay.draft.lines import Lines, ending
from assay.engine.review.delivery import CannotApplyError
from assay.lsp.client import Client
from assay.lsp.edits import FileEdits, is_created_and_open
from assay.workspace.content import Form

_OPERATIONS = {Kind.CREATE: "create", Kind.DELETE: "delete", Kind.MOVE: "rename"}


class Buffers:
    """Implements `engine.review.delivery.Editor` with `workspace/applyEdit`."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.buffers, self.unseen = client.documents.buffers, client.documents.unseen

    def is_open(self, file: Path) -> bool:
        return self._client.documents.at(file) is not None or file in self._client.notebooks

    def can_apply(self, file: Path, hunks: Sequence[Hunk], text: Lines | None, form: Form) -> bool:
        client, hunk = self._client, hunks[0]
        # An open file has no buffer here if Assay wrote it and the editor has not reloaded it.
        if not client.applies_edits or (self.is_open(file) and file not in self.buffers):
            return False
        if notebook := client.notebooks.get(file):
            return hunk.kind is Kind.EDIT and notebook.edit(hunks) is not None
        if hunk.kind is Kind.CREATE and is_created_and_open(client, file):
            return True
        if hunk.kind is not Kind.EDIT:
            plain = hunk.kind is not Kind.CREATE or (
                form == Form() and "\r" not in "".join(hunk.new)
            )
            return plain and _OPERATIONS[hunk.kind] in client.file_operations
        if text is None:
            return True
        endings = {ending(line) for line in text} - {""}
        safe = endings <= {"\n"} or (endings == {"\r\n"} and client.states_line_endings)
        return safe and form.encoding.name == "utf-8"

    def can_confirm(self, hunk: Hunk) -> bool:
        # Neovim asks only about text edits. It creates, moves and deletes files unasked.
        client = self._client
        if hunk.path.endswith(".ipynb") and client.notebooks:
            return False
        return client.confirms_edits and (hunk.kind is Kind.EDIT or client.name != "Neovim")

    async def send(self, root: Path, hunks: Sequence[Hunk], confirm: str | None) -> str | None:
        plain = FileEdits(self._client, root, hunks[0].path).workspace_edit(hunks, confirm)
        if plain is None:
            return "the notebook has changed"
        edit = self._client.structure(plain, types.WorkspaceEdit)
        try:
            reply = await self._client.server.workspace_apply_edit_async(
                types.ApplyWorkspaceEditParams(edit, label="Assay")
            )
        except JsonRpcException as error:
            if error.code == JsonRpcMethodNotFound.CODE or not self._client.says_it_applies_edits:
                raise CannotApplyError from error
            return str(error.message)
        return None if reply.applied else reply.failure_reason or "it gave no reason"

    def say(self, text: str, *, warning: bool = False) -> None:
        self._client.say(text, types.MessageType.Warning if warning else types.MessageType.Info)

    def later(self, work: Coroutine[Any, Any, None]) -> None:
        self._client.later(work)
