"""An agent's process, and the Agent Client Protocol on its stdio."""

import asyncio
import json
import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from typing import IO, Any, cast

import psutil
from acp import RequestError
from acp.connection import Connection

from assay.agent.external import bridge
from assay.agent.external.known import Agent
from assay.agent.external.processes import marked, stderr_tail
from assay.agent.external.updates import Json, Updates
from assay.core.errors import AssayError, SetupError
from assay.core.text import one_line
from assay.models.images import Image
from assay.sandbox.process import APART, to_the_end
from assay.system.background import cancel_once
from assay.version import __version__

_VERSION = 1
_START_SECONDS, _TURN_SECONDS = 60, 300
"""Seconds of silence that count as a hang, unless `model_timeout` is set."""
_EXIT_SECONDS = 2
_TICK = 0.2
_SIGNED_OUT = RequestError.auth_required().code


class AgentConnection:
    """An ACP connection to an agent's process. Failures raise AssayError with a remedy."""

    def __init__(
        self,
        agent: Agent,
        process: asyncio.subprocess.Process,
        stderr: IO[bytes],
        updates: Updates,
        max_seconds: float | None,
    ) -> None:
        assert process.stdin and process.stdout
        self.session, self.takes_images = "", False
        self._agent, self._process, self._stderr = agent, process, stderr
        self._updates, self._max_seconds = updates, max_seconds
        self._connection = Connection(self._handle, process.stdin, process.stdout)
        self._heard = time.monotonic()
        self._in_turn = False

    async def open(self, cwd: Path, server: Json, session: str) -> bool:
        """Resume `session` if the agent can, or else start a new one.

        Returns whether it resumed.
        """
        client = {"name": "assay", "title": "Assay", "version": __version__}
        hello = {"protocolVersion": _VERSION, "clientCapabilities": {}, "clientInfo": client}
        answer = await self._request("initialize", hello)
        if answer.get("protocolVersion") != _VERSION:
            raise self._failure(f"does not speak version {_VERSION} of ACP.", "Update it")
        can = answer.get("agentCapabilities") or {}
        self.takes_images = bool((can.get("promptCapabilities") or {}).get("image"))
        try:
            return await self._open_session(can, cwd, server, session)
        except _SignedOutError:
            if not await self._sign_in_with_key(answer.get("authMethods") or ()):
                raise
        return await self._open_session(can, cwd, server, session)

    async def _sign_in_with_key(self, methods: Sequence[Json]) -> bool:
        """Let the agent use a key from its own environment. Other methods need a person."""
        for method in methods:
            name, kind = str(method.get("id")), method.get("type")
            if kind == "env_var" or (kind != "terminal" and re.search(r"(?i)api.?key", name)):
                with suppress(_RefusedError, _SignedOutError):
                    await self._request("authenticate", {"methodId": name})
                    return True
        return False

    async def _open_session(self, can: Json, cwd: Path, server: Json, session: str) -> bool:
        resumes = (can.get("sessionCapabilities") or {}).get("resume") is not None
        params = {"cwd": str(cwd), "mcpServers": [server], "_meta": self._agent.meta}
        if session and (resumes or can.get("loadSession")):
            with suppress(_RefusedError):
                method = "session/resume" if resumes else "session/load"
                await self._request(method, params | {"sessionId": session})
                self.session = session
        if not (resumed := bool(self.session)):
            self.session = str((await self._request("session/new", params)).get("sessionId"))
        if self._agent.mode:
            mode = {"sessionId": self.session, "modeId": self._agent.mode}
            await self._request("session/set_mode", mode)
        return resumed

    async def prompt(self, text: str, images: Sequence[Image] = ()) -> Json:
        """One whole turn of the agent's."""
        self._in_turn = True
        pictures = [{"type": "image", "data": i.base64, "mimeType": i.media_type} for i in images]
        params = {"sessionId": self.session, "prompt": [{"type": "text", "text": text}, *pictures]}
        answer = await self._request("session/prompt", params, self._max_seconds or _TURN_SECONDS)
        self._in_turn = False
        return answer

    async def close(self) -> None:
        """Give the agent a moment to store its session, and end it."""
        assert self._process.stdin
        with suppress(OSError):  # A timeout is one too.
            async with asyncio.timeout(_EXIT_SECONDS):
                if self._in_turn:
                    self._in_turn = False
                    cancel = {"sessionId": self.session}
                    await self._connection.send_notification("session/cancel", cancel)
                await self._connection.close()
                self._process.stdin.close()
                await self._process.wait()
        await self._connection.close()
        # Those that dropped their mark can be found only while their parents live.
        with suppress(psutil.Error):
            if self._process.returncode is None:
                top = psutil.Process(self._process.pid)
                for process in [*top.children(recursive=True), top]:
                    with suppress(psutil.Error):
                        process.kill()

    async def _request(self, method: str, params: Json, max_seconds: float | None = None) -> Json:
        """A short `model_timeout` is for turns, and does not cut the agent's start short."""
        asking = asyncio.create_task(self._connection.send_request(method, params))
        max_seconds = max_seconds or max(self._max_seconds or 0, _START_SECONDS)
        self._heard = time.monotonic()
        try:
            # A child of the agent's may hold its stdout open after it has gone.
            while not (await asyncio.wait([asking], timeout=_TICK))[0]:
                if self._process.returncode is not None:
                    raise ConnectionError
                if self._updates.busy:
                    self._heard = time.monotonic()
                elif time.monotonic() - self._heard > max_seconds:
                    remedy = "Check that it works by itself, or raise `model_timeout`"
                    raise self._failure(
                        f"was silent for {max_seconds:g} s, and was stopped.", remedy
                    )
            return answer if isinstance(answer := asking.result(), Mapping) else {}
        except RequestError as error:
            if error.code == _SIGNED_OUT:
                failure = self._failure("is not signed in.", self._agent.sign_in)
                raise _SignedOutError(failure) from error
            said = one_line(f"{error} {json.dumps(error.data) if error.data else ''}", 400)
            remedy = "Check that it is signed in and works by itself"
            raise _RefusedError(self._failure(f'failed: "{said}".', remedy)) from error
        except OSError as error:
            await asyncio.sleep(_TICK)  # For its exit status.
            status = self._process.returncode
            how = "closed its connection" if status is None else f"exited with status {status}"
            raise self._failure(f"{how}.{stderr_tail(self._stderr)}") from error
        finally:
            cancel_once(asking)

    def _failure(self, what: str, remedy: str = "Check that it works by itself") -> AssayError:
        who = f"The agent {self._agent.title}"
        return AssayError(f"{who} {what} {remedy}, then resume the task. Any hunks are kept.")

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        self._heard = time.monotonic()
        match method, params:
            # Outside a turn, an update replays a session that is being loaded.
            case "session/update", {"update": {**update}} if self._in_turn:
                self._updates.hear(cast(Json, update))
            case "session/request_permission", {"toolCall": {**call}, "options": [*options]}:
                # Never "always", which the agent would write into its own settings.
                kind = "allow_once" if self._updates.permits(cast(Json, call)) else "reject_once"
                for option in options:
                    if option["kind"] == kind:
                        return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
                return {"outcome": {"outcome": "cancelled"}}
            case _ if not is_notification:
                raise RequestError.method_not_found(method)
        return None


class _SignedOutError(AssayError):
    """The agent needs to sign in first."""


class _RefusedError(AssayError):
    """The agent answered a request with an error, and is still there."""


@asynccontextmanager
async def started(
    agent: Agent,
    cwd: Path,
    read_only: Path | None,
    updates: Updates,
    max_seconds: float | None,
    hidden: Sequence[Path] = (),
) -> AsyncIterator[AgentConnection]:
    """Start the agent. It keeps the network and its home folder, which it needs to sign in.

    If a folder is to be `read_only`, the `hidden` ones are empty for it.
    """
    command = agent.command
    if read_only:
        mounts = ["--dev-bind", "/", "/"]
        for folder in hidden:
            mounts += ["--tmpfs", str(folder)]
        if hidden:
            mounts += ["--dir", str(cwd), "--ro-bind", bridge.__file__, bridge.__file__]
        mounts += ["--ro-bind", str(read_only), str(read_only)]
        limits = ("--unshare-user-try", "--cap-drop", "ALL", "--chdir", str(cwd))
        command = (shutil.which("bwrap") or "bwrap", *mounts, *limits, "--", *command)
    async with AsyncExitStack() as stack:
        stderr = stack.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        env = agent.environment() | {"PWD": str(cwd)} | await stack.enter_async_context(marked())
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, stderr=stderr, cwd=cwd, env=env, **APART
            )
        except OSError as error:
            raise SetupError(
                f"{command[0]} could not be started: {error.strerror}. Check `agent`."
            ) from error
        connection = AgentConnection(agent, process, stderr, updates, max_seconds)
        try:
            yield connection
        finally:
            await to_the_end(connection.close())
