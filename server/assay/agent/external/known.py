"""The agents that Assay knows by name, and how any agent is started. It imports no SDK."""

import json
import os
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import PurePath
from typing import Any

from assay.config.settings import CommandLine
from assay.core.errors import SetupError
from assay.core.remedies import Remedy, RemedyKind
from assay.models.providers import ENDPOINT_KEY


@dataclass(frozen=True)
class Agent:
    """How to start another coding agent, and what to tell a user who lacks it."""

    title: str
    command: tuple[str, ...]
    install: str = ""
    sign_in: str = "Sign in with its own command"
    env: Mapping[str, str | Mapping[str, Any]] = field(default_factory=dict)
    """A table is JSON, laid over whatever the user has in that variable."""
    meta: Mapping[str, Any] = field(default_factory=dict)
    """The `_meta` of its session."""
    mode: str = ""

    @property
    def is_installed(self) -> bool:
        return shutil.which(self.command[0]) is not None

    def environment(self) -> dict[str, str]:
        env = {name: value for name, value in os.environ.items() if name != ENDPOINT_KEY}
        for name, value in self.env.items():
            if isinstance(value, Mapping):
                with suppress(KeyError, ValueError, TypeError):
                    value = json.loads(env[name]) | value
            env[name] = value if isinstance(value, str) else json.dumps(value)
        return env


_CODEX_FEATURES = ("shell_tool", "multi_agent", "hooks", "goals", "apps")

# Their own tools write straight to disk, whatever a client offers, so each has them switched off.
KNOWN = {
    "claude": Agent(
        "Claude Code",
        ("claude-agent-acp",),
        "npm install -g @agentclientprotocol/claude-agent-acp",
        "Run `claude` and sign in",
        meta={
            "claudeCode": {
                "options": {
                    "tools": [],
                    "allowedTools": ["mcp__assay"],
                    "strictMcpConfig": True,
                    # Or an `@path` in a file's text would have it read that path from disk.
                    "verbatimPrompts": True,
                    "promptSuggestions": False,
                    # A stop hook would judge the files on disk, which lack the draft.
                    "settings": {"disableAllHooks": True, "autoMemoryEnabled": False},
                }
            }
        },
        mode="default",
    ),
    "codex": Agent(
        "Codex",
        ("codex-acp",),
        "npm install -g @agentclientprotocol/codex-acp",
        "Run `codex login`",
        env={
            "INITIAL_AGENT_MODE": "read-only",
            "CODEX_CONFIG": {"features": dict.fromkeys(_CODEX_FEATURES, False)},
            # Or the user's own entry for `assay mcp` would take the place of this task's tools.
            "DISABLE_MCP_CONFIG_FILTERING": "true",
        },
    ),
    "opencode": Agent(
        "opencode",
        ("opencode", "acp"),
        "npm install -g opencode-ai",
        "Run `opencode auth login`",
        env={
            # An agent's permissions win over the user's general ones.
            "OPENCODE_CONFIG_CONTENT": {
                "agent": {
                    "assay": {"mode": "primary", "permission": {"*": "deny", "assay_*": "allow"}}
                },
                "default_agent": "assay",
                "snapshot": False,
            }
        },
    ),
}


def find(setting: CommandLine) -> Agent:
    """The agent that the setting names, ready to start. Raises SetupError."""
    agent = KNOWN.get(setting) if isinstance(setting, str) else None
    agent = agent or _from_command(setting)
    if (program := shutil.which(os.path.expanduser(agent.command[0]))) is None:  # noqa: PTH111
        remedy = f"Install it with `{agent.install}`" if agent.install else "Install it"
        raise SetupError(
            f"The agent's program {agent.command[0]} was not found. {remedy}, or set `agent` to "
            f"{', '.join(KNOWN)} or the command line of another ACP agent.",
            Remedy(RemedyKind.MODEL),
        )
    if not (find_spec("acp") and find_spec("mcp")):
        raise SetupError(
            "An external agent needs the ACP and MCP libraries. In a clone of Assay, install it "
            "with their extra: uv tool install '.[agents]'"
        )
    return replace(agent, command=(os.path.abspath(program), *agent.command[1:]))  # noqa: PTH100


def offers() -> list[str]:
    """A sentence for each agent on this machine, with what it takes to use it."""
    return [
        f"{agent.title} is installed, and Assay can use it without a key of its own: "
        + ("" if agent.is_installed else f"run `{agent.install}`, and ")
        + f'set agent = "{name}".'
        for name, agent in KNOWN.items()
        if agent.is_installed or shutil.which(name)
    ]


def _from_command(line: CommandLine) -> Agent:
    try:
        # On Windows a backslash is part of a path.
        words = shlex.split(line.replace(os.sep, "/")) if isinstance(line, str) else list(line)
        name = PurePath(words[0]).name
    except (ValueError, IndexError) as error:
        raise SetupError(
            "`agent` is not a command line. Check its quotes.", Remedy.setting("agent")
        ) from error
    # Such as `npx @agentclientprotocol/codex-acp@2`.
    programs = {PurePath(word).name.partition("@")[0].partition(".")[0] for word in words}
    known = next((each for each in KNOWN.values() if each.command[0] in programs), None)
    return replace(known or Agent(name, ()), command=tuple(words))
