"""Every setting, with its default. `docs/settings.md` explains them to users."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

PROVIDERS = {
    "anthropic": "claude-sonnet-5-6",
    "openai": "gpt-6.2-sol",
    "bedrock": "global.anthropic.claude-sonnet-5-5",
    "vertex": "claude-sonnet-5-5",
}
"""Each module of `assay.models.providers`, with the model that it uses if none is named."""

if TYPE_CHECKING:
    Provider = str
else:
    Provider = Literal[*PROVIDERS]
IsolationPolicy = Literal["auto", "overlay", "mirror", "unprotected"]

CommandLine = str | tuple[str, ...]
"""A string for the shell, or a list of arguments that no shell sees."""


def format_command(command: CommandLine) -> str:
    """A command as the user would type it."""
    return command if isinstance(command, str) else shlex.join(command)


@dataclass(frozen=True)
class Check:
    """A configured verify command."""

    name: str
    run: CommandLine
    timeout: float = 300
    cwd: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    network: bool = False
    paths: tuple[str, ...] = ()
    """Globs in gitignore syntax. When set, the check runs only if the draft changes a match."""
    junit: str | None = None
    """A glob, relative to `cwd`, of the JUnit XML files that the command writes."""
    fix: CommandLine | None = None
    artifacts: tuple[str, ...] = ()
    """Globs, relative to `cwd`, of files that the command writes and the user wants kept."""
    writable: tuple[str, ...] = ()
    """Paths outside the project that it may really write to."""
    readable: tuple[str, ...] = ()
    """Hidden paths that it may read."""
    memory: str | None = None
    """The most that its processes may use together, such as `2GB`."""
    disk: str | None = None
    setup: CommandLine | None = None
    """Runs before each run, in the same sandbox. What it builds or starts is there for the run."""
    teardown: CommandLine | None = None
    """Runs after each run, however that ended."""
    coverage: str | None = None
    """A glob, relative to `cwd`, of the LCOV or Cobertura files that the command writes."""


@dataclass(frozen=True)
class Prices:
    """US dollars per million tokens. Cache prices default to the price of input."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True)
class McpServer:
    """It has either a `command` or a `url`."""

    command: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    allow: tuple[str, ...] = ()
    """The tools that are called without asking."""
    timeout: float = 300


@dataclass(frozen=True)
class LanguageServer:
    """An empty `command` turns off the detected server of that name."""

    command: tuple[str, ...]
    files: tuple[str, ...] = ()
    """Globs, in gitignore syntax, of the files that it serves."""


@dataclass(frozen=True)
class Settings:
    """Every setting, with its default."""

    provider: Provider = "anthropic"
    model: str = ""
    """The provider's default takes the place of an empty name."""
    base_url: str | None = None
    api: Literal["auto", "chat", "responses"] = "auto"
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    max_reply_tokens: int | None = None
    temperature: float | None = None
    context_window: int | None = None
    tool_calls: Literal["auto", "native", "json", "none"] = "auto"
    model_timeout: float | None = None
    """Seconds of silence after which a stream counts as stalled. None leaves it to the adapter."""
    prices: Prices | None = None
    agent: CommandLine | None = None
    """An external agent to run instead of the model. Empty turns it off, even on a resumed task."""
    mcp_servers: Mapping[str, McpServer] = field(default_factory=dict)
    language_servers: Mapping[str, LanguageServer] = field(default_factory=dict)

    max_attempts: int = 5
    max_steps: int = 250
    max_tokens: int | None = None
    max_cost: float | None = None
    race: int = 1
    """How many drafts of a task are written at once."""
    map_tokens: int = 2000

    checks: tuple[Check, ...] = ()
    install: CommandLine | None = None
    """Brings the dependencies in line with the manifest. None detects it. Empty turns it off."""
    isolation: IsolationPolicy = "auto"
    require_tests: bool = False
    test_files: tuple[str, ...] = ()
    """Globs, in gitignore syntax, added to the built-in ones for tests and runner configuration."""
    check_on_save: bool = False
    evidence_seconds: float = 120
    """The time limit for gathering evidence on a change's hunks. 0 turns it off."""
    second_opinion: bool = False
    """After a pass, have a new conversation write tests of the task, and run them."""

    approval: Literal["hunks", "plan", "steps"] = "hunks"
    commands: Literal["ask", "never", "isolated"] = "ask"
    review: Literal["inline", "confirm"] = "inline"
    deny_commands: tuple[str, ...] = ()
    secret_files: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    """Hosts that `fetch_url` may read without asking."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", self.model or PROVIDERS[self.provider])

    @property
    def install_to_trust(self) -> tuple[Check, ...]:
        """A configured install command, in the form in which the user trusts a command."""
        return (Check("install", self.install, network=True),) if self.install else ()


USER_ONLY = frozenset(
    {"provider", "base_url", "prices", "approval", "review", "isolation", "check_on_save"}
    | {
        "api",
        "commands",
        "race",
        "agent",
        "mcp_servers",
        "language_servers",
        "allow_hosts",
        "second_opinion",
    }
)
"""Settings that a project's files may never choose."""

ADDITIVE = frozenset({"test_files", "deny_commands", "secret_files"})
"""Lists that every source adds to, so that none can lift another's protection."""
