"""Other agents' stop hooks: what each is sent and expects, and its place in their settings."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assay.cli.terminal import Terminal
from assay.core.errors import AssayError
from assay.core.text import printable
from assay.engine.checking.own_changes import VerifyRequest
from assay.engine.checking.stop_hook import HookDecision, may_stop, not_checked, session_began
from assay.workspace.paths import find_root

_SECONDS = 1200
"""How long an agent is asked to wait. A verdict may take several runs of a slow check."""


@dataclass(frozen=True)
class HookedAgent:
    """Where an agent keeps its hooks, and what it calls their events."""

    file: str
    """Its settings, under the project or the home folder."""
    home: str = ""
    """The variable that moves the user's own settings, and their folder under it after a `/`."""
    events: tuple[str, str] = ("SessionStart", "Stop")
    timeout: int = _SECONDS
    is_flat: bool = False
    """Cursor lists its hooks with no groups around them, and has other names for the replies."""
    first_step: str = ""
    """What the user must do in the agent before it runs a new hook."""
    ending: str = ""
    """Follows the command. Gemini sends the agent back on a status such as 127, "not found"."""


AGENTS = {
    "claude": HookedAgent(".claude/settings.json", "CLAUDE_CONFIG_DIR"),
    "codex": HookedAgent(
        ".codex/hooks.json",
        "CODEX_HOME",
        first_step="Codex runs no hook until you trust it. In Codex, enter /hooks to do that.",
    ),
    "gemini": HookedAgent(
        ".gemini/settings.json",
        "GEMINI_CLI_HOME/.gemini",
        ("SessionStart", "AfterAgent"),
        _SECONDS * 1000,
        ending="; exit 0",
    ),
    "cursor": HookedAgent(".cursor/hooks.json", "", ("sessionStart", "stop"), is_flat=True),
}


async def answer(terminal: Terminal, name: str, request: VerifyRequest) -> None:
    """Act as the hook. An error is shown with status 0, since status 2 tells an agent to go on."""
    agent = _agent(name)
    try:
        decision = await _decide(terminal, name, _event(), request)
    except (AssayError, OSError) as error:
        decision = not_checked(error)
    reply = {}
    if said := printable(decision.send_back):
        reply = (
            {"followup_message": said} if agent.is_flat else {"decision": "block", "reason": said}
        )
    if said := printable(decision.tell_user):
        reply["user_message" if agent.is_flat else "systemMessage"] = said
        terminal.screen.note(said)
    if reply:
        terminal.screen.json(reply)


def _event() -> dict[str, Any]:
    try:
        event = None if sys.stdin.isatty() else json.loads(_without_boms(sys.stdin.buffer.read()))
    except ValueError:
        event = None
    if not isinstance(event, dict):
        raise AssayError("--hook takes the agent's JSON on stdin. By hand, leave that flag out.")
    return event


def _without_boms(data: bytes) -> str:
    """On Windows, Cursor and PowerShell each put a byte order mark first."""
    return data.decode(json.detect_encoding(data)).lstrip("\ufeff")


def local_path(sent: str, *, on_windows: bool = os.name == "nt") -> str:
    """Cursor sends a Windows folder as the path of a URI, such as `/c:/Users`."""
    return re.sub(r"^/([A-Za-z])(?::|%3[Aa])", r"\1:", sent) if on_windows else sent


async def _decide(
    terminal: Terminal, name: str, event: dict[str, Any], request: VerifyRequest
) -> HookDecision:
    roots = event.get("workspace_roots")
    folder = event.get("cwd") or (roots[0] if roots and isinstance(roots, list) else ".")
    here = find_root(Path(local_path(str(folder))))
    session = f"{name} {event.get('conversation_id') or event.get('session_id') or here}"
    if str(event.get("hook_event_name")).lower() == "sessionstart":
        await session_began(terminal.engine.project(here), session)
    # An agent that the user has interrupted must stay stopped.
    elif event.get("status", "completed") == "completed":
        return await may_stop(terminal.engine.project, here, session, request)
    return HookDecision()


def edit_settings(root: Path, name: str, *, wanted: bool, for_user: bool) -> tuple[Path, bool]:
    """Put the hook in or take it out. Returns the file, and whether that changed it."""
    agent = _agent(name)
    file = (Path.home() if for_user else root) / agent.file
    variable, _, folder = agent.home.partition("/")
    if for_user and (moved := os.environ.get(variable)):
        file = Path(moved, folder, file.name)
    try:
        data = file.read_bytes() if file.exists() else b""
        before, settings = (json.loads(data.strip() or b"{}") for _ in range(2))
        _edit(settings, agent, name, wanted)
        if settings != before:
            _write(file.resolve(), settings, data)
    except (ValueError, AttributeError, TypeError) as error:
        raise AssayError(
            f"{file} was left as it is, because it is not plain JSON with hooks of the usual shape "
            f"({error}). Fix it, or edit its hooks by hand: the command is `{_command(name)}`."
        ) from error
    except OSError as error:
        raise AssayError(f"{file} could not be changed: {error.strerror}.") from error
    return file, settings != before


def _edit(settings: dict[str, Any], agent: HookedAgent, name: str, wanted: bool) -> None:
    def is_ours(hook: dict[str, Any]) -> bool:
        return bool(re.search(rf"assay\S* verify .*--hook[ =]{name}\b", hook.get("command", "")))

    hooks, ours = settings.get("hooks", {}), {"command": _command(name), "timeout": agent.timeout}
    for event in agent.events:
        groups = [{"hooks": hooks.get(event, [])}] if agent.is_flat else hooks.get(event, [])
        holders = [group for group in groups if any(map(is_ours, group.get("hooks", ())))]
        if wanted and not holders:
            entry = ours if agent.is_flat else {"hooks": [{"type": "command", **ours}]}
            settings.update({"version": 1} if agent.is_flat and "version" not in settings else {})
            settings["hooks"] = hooks
            hooks.setdefault(event, []).append(entry)
        elif wanted:
            for hook in (hook for group in holders for hook in group["hooks"] if is_ours(hook)):
                if hook["command"].endswith(name):
                    hook["command"] += agent.ending
        elif holders:
            for group in holders:
                group["hooks"][:] = [hook for hook in group["hooks"] if not is_ours(hook)]
            hooks[event] = [each for each in hooks[event] if each not in holders or each["hooks"]]
            if not hooks[event]:
                del hooks[event]
            if not hooks:
                del settings["hooks"]


def _write(file: Path, settings: dict[str, Any], old: bytes) -> None:
    """Write the settings, keeping the file's indentation, line endings and mode."""
    indent = re.search(rb"^[ \t]+", old, re.MULTILINE)
    text = json.dumps(settings, indent=indent[0].decode() if indent else 2, ensure_ascii=False)
    file.parent.mkdir(parents=True, exist_ok=True)
    new = file.with_name(f".{file.name}.{os.getpid()}")
    new.touch(mode=0o600 if file.exists() else 0o666)
    new.write_text(f"{text}\n", "utf-8", "backslashreplace", "\r\n" if b"\r\n" in old else "\n")
    if file.exists():
        shutil.copymode(file, new)
    new.replace(file)


def _command(name: str) -> str:
    program = ["assay"] if shutil.which("assay") else [sys.executable, "-P", "-m", "assay"]
    spell = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return spell([*program, "verify", "--hook", name]) + AGENTS[name].ending


def _agent(name: str) -> HookedAgent:
    if name not in AGENTS:
        raise AssayError(f"There is no hook for {name}. Name one of: {', '.join(AGENTS)}.")
    return AGENTS[name]
