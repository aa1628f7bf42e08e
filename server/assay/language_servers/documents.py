"""A running server's open documents, and the questions that it can be asked about them."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from pygls.uris import to_fs_path

from assay.draft.lines import body, split_lines, with_lf
from assay.language_servers.answers import Json, Problem, RefusedError, ServerError
from assay.language_servers.connection import Connection
from assay.language_servers.known import Server, language_id

_PULL, _TSSERVER = "textDocument/diagnostic", "typescript.tsserverRequest"
_CAPABILITIES = {
    "workspace": {"configuration": True, "workspaceEdit": {"documentChanges": True}},
    "textDocument": {
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
        "synchronization": {},
        "definition": {},
        "references": {},
        "rename": {},
    },
}
_QUIET_SECONDS = 0.2
"""A server that sends errors unasked may do so in parts, and does not say which is the last."""
_SILENT_SECONDS = 10
"""Some such servers send nothing when the errors have not changed."""


class Documents:
    def __init__(self, connection: Connection, server: Server, root: Path) -> None:
        self.connection, self._server, self._root = connection, server, root
        self.texts: dict[str, str] = {}
        self._capabilities: Json = {}
        self._versions = count(1)
        self._awaited: dict[str, int] = {}
        """The documents whose errors have not been sent since they reached this version."""
        self._published: dict[str, list[Json]] = {}
        self._news = asyncio.Event()
        connection.on("textDocument/publishDiagnostics", self._on_published)
        connection.on("client/registerCapability", self._on_registered)
        connection.on("workspace/configuration", lambda params: [{} for _ in params["items"]])

    async def initialize(self) -> None:
        await self.connection.until(self.connection.dialogue.begun)
        uri = self._uri("")
        params = {
            "processId": None,
            "clientInfo": {"name": "Assay"},
            "rootUri": uri,
            "workspaceFolders": [{"uri": uri, "name": self._root.name}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": self._server.options,
        }
        try:
            answer = await self.connection.request("initialize", params)
        except RefusedError as error:
            raise ServerError(f"could not start ({error})") from error
        self._capabilities |= answer["capabilities"]
        self.connection.notify("initialized", {})

    def show(self, texts: Mapping[str, str]) -> None:
        """Make these the open documents."""
        notify = self.connection.notify
        for path in self.texts.keys() - texts.keys():
            notify("textDocument/didClose", self._about(path))
            self._published.pop(path, None)
        for path, text in texts.items():
            if text == self.texts.get(path):
                continue
            self._awaited[path] = version = next(self._versions)
            document, content = (
                {"uri": self._uri(path), "version": version},
                {"text": _as_sent(path, text)},
            )
            if path in self.texts:
                params = {"textDocument": document, "contentChanges": [content]}
                notify("textDocument/didChange", params)
            else:
                document |= {"languageId": language_id(path), **content}
                notify("textDocument/didOpen", {"textDocument": document})
        self.texts = dict(texts)

    async def errors(
        self, paths: Collection[str], must_stop: Callable[[], bool]
    ) -> dict[str, list[Problem]]:
        """The errors in those of these files that are open, up to when it `must_stop`."""
        paths = [path for path in paths if path in self.texts]
        await self._await_published(paths)
        wanted = (path for path in paths if not must_stop())
        return {path: self._problems(path, await self._diagnostics(path)) for path in wanted}

    async def references(self, path: str, position: Json) -> list[tuple[str | None, int]]:
        """Each as a path, which is None outside the workspace, and a line from 1."""
        params = {"position": position, "context": {"includeDeclaration": True}}
        found = await self._ask("references", self._about(path) | params)
        return [(self._path(at["uri"]), at["range"]["start"]["line"] + 1) for at in found or ()]

    async def definitions(self, path: str, position: Json) -> list[tuple[str | None, Json]]:
        """Each as a path, which is None outside the workspace, and a position."""
        found = await self._ask("definition", self._about(path) | {"position": position}) or []
        places = found if isinstance(found, list) else [found]
        return [(self._path(at["uri"]), at["range"]["start"]) for at in places]

    async def rename(self, path: str, position: Json, to: str) -> dict[str, list[Json]]:
        """The text edits for each file."""
        params = self._about(path) | {"position": position, "newName": to}
        answer = await self._ask("rename", params) or {}
        changes = answer.get("documentChanges") or ()
        if any("kind" in change for change in changes):
            raise RefusedError("it would move a file, so use move_file and edit_file")
        by_uri = [(change["textDocument"]["uri"], change["edits"]) for change in changes]
        edits: dict[str, list[Json]] = {}
        for uri, more in by_uri or (answer.get("changes") or {}).items():
            if (file := self._path(uri)) is None:
                raise RefusedError("it would change a file outside the project")
            edits.setdefault(file, []).extend(more)
        return edits

    async def _ask(self, feature: str, params: Json) -> Any:
        if self._capabilities.get(f"{feature}Provider") in (None, False):
            raise RefusedError(f"it does not support {feature}")
        return await self.connection.request(f"textDocument/{feature}", params)

    @property
    def _has_tsserver(self) -> bool:
        commands = self._capabilities.get("executeCommandProvider") or {}
        return _TSSERVER in commands.get("commands", ())

    @property
    def _answers_pulls(self) -> bool:
        return self._capabilities.get("diagnosticProvider") not in (None, False)

    async def _diagnostics(self, path: str) -> list[Json]:
        with suppress(RefusedError):
            if self._answers_pulls:
                report = await self.connection.request(_PULL, self._about(path))
                return list((report or {}).get("items") or ())
            if self._has_tsserver:
                return await self._from_tsserver(path)
        return self._published.get(path, [])

    async def _from_tsserver(self, path: str) -> list[Json]:
        """The TypeScript server cannot be asked through LSP, but passes requests on."""
        found = []
        for request in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            params = {"command": _TSSERVER, "arguments": [request, {"file": self._uri(path)}]}
            answer = await self.connection.request("workspace/executeCommand", params)
            found += [
                {"message": each["text"], "range": {"start": {"line": each["start"]["line"] - 1}}}
                for each in (answer or {}).get("body") or ()
                if each["category"] == "error"
            ]
        return found

    async def _await_published(self, paths: Collection[str]) -> None:
        is_expected = bool(self._awaited.keys() & paths)
        while is_expected and not (self._answers_pulls or self._has_tsserver):
            self._news.clear()
            seconds = _SILENT_SECONDS if self._awaited.keys() & paths else _QUIET_SECONDS
            try:
                await asyncio.wait_for(self.connection.until(self._news), seconds)
            except TimeoutError:
                self._awaited.clear()
                return

    def _problems(self, path: str, diagnostics: list[Json]) -> list[Problem]:
        lines, folder = split_lines(self.texts[path]), str(self.connection.dialogue.folder)
        return sorted(
            Problem(
                (row := each["range"]["start"]["line"]) + 1,
                each["message"].replace(folder, str(self._root)),
                body(lines[row]) if row < len(lines) else "",
            )
            for each in diagnostics
            if each.get("severity") in (None, 1)
        )

    def _on_published(self, params: Json) -> None:
        path, version = self._path(params["uri"]), params.get("version")
        if path in self.texts and (version is None or version >= self._awaited.get(path, 0)):
            self._published[path] = params["diagnostics"]
            self._awaited.pop(path, None)
            self._news.set()

    def _on_registered(self, params: Json) -> None:
        if any(each["method"] == _PULL for each in params["registrations"]):
            self._capabilities["diagnosticProvider"] = True
            self._news.set()

    def _about(self, path: str) -> Json:
        return {"textDocument": {"uri": self._uri(path)}}

    def _uri(self, path: str) -> str:
        return (self.connection.dialogue.folder / path).as_uri()

    def _path(self, uri: str) -> str | None:
        file = Path(to_fs_path(uri) or "")
        for folder in (self.connection.dialogue.folder, self._root):
            if file.is_relative_to(folder):
                return file.relative_to(folder).as_posix()
        return None


def _as_sent(path: str, text: str) -> str:
    """JavaScript ends a line at two more characters than LSP does, which would shift positions."""
    if language_id(path).startswith(("javascript", "typescript")):
        text = text.replace("\u2028", " ").replace("\u2029", " ")
    return with_lf(text)
