"""Sending the editor what has changed: the state, diagnostics and code lens refreshes."""

import asyncio

from lsprotocol import types

from assay.engine.engine import Engine
from assay.lsp import decorations
from assay.lsp.client import Client
from assay.lsp.positions import Json
from assay.lsp.state import State, changes
from assay.verdicts.evidence.findings import Finding

_DEBOUNCE_SECONDS = 0.015


class Publisher:
    def __init__(self, client: Client, engine: Engine, state: State) -> None:
        self._client, self._engine, self._state = client, engine, state
        self._due: asyncio.TimerHandle | None = None
        self._sent: Json = {}
        self._diagnostics: dict[str, list[Json]] = {}
        self._findings: list[Finding] = []

    def soon(self) -> None:
        """Publish after a short delay, so that a burst of changes is sent once."""
        if self._due is None:
            self._due = asyncio.get_running_loop().call_later(_DEBOUNCE_SECONDS, self.now)

    def now(self) -> None:
        if self._due is not None:
            self._due.cancel()
            self._due = None
        client = self._client
        if client.wants_changes:
            sent, self._sent = self._sent, self._state.now()
            if self._sent["revision"] != sent.get("revision"):
                client.notify("assay/changes", changes(sent, self._sent))
        before = self._diagnostics
        self._diagnostics = decorations.diagnostics(
            self._engine, client.documents, hunks=not client.draws_hunks
        )
        # Clearing comes first, since a file's old and new URI may be two spellings of one.
        for uri in [*(before.keys() - self._diagnostics.keys()), *self._diagnostics]:
            if (current := self._diagnostics.get(uri, [])) != before.get(uri):
                params = {"uri": uri, "diagnostics": current}
                client.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)
        # A hunk that a test needs has a lens and no diagnostic.
        known, roots = self._findings, self._engine.live_checks.values()
        self._findings = [found for checks in roots for found in checks.findings]
        if (self._diagnostics, self._findings) != (before, known) and client.refreshes_lenses:
            client.server.workspace_code_lens_refresh(None)

    def opened(self, uri: str) -> None:
        """Some editors drop diagnostics for a file that is not open, so send them again."""
        if uri in self._diagnostics:
            self._diagnostics[uri] = []
        self.soon()
