"""Which language servers a project has: those in the settings, and well-known installed ones."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from assay.config.settings import Check, Settings
from assay.sandbox.environment import environment
from assay.workspace.patterns import matcher, names

_LANGUAGES: dict[tuple[str, ...], dict[str, tuple[str, ...]]] = {
    ("*.py", "*.pyi"): {
        "basedpyright": ("basedpyright-langserver", "--stdio"),
        "pyright": ("pyright-langserver", "--stdio"),
        "ty": ("ty", "server"),
    },
    ("*.ts", "*.tsx", "*.mts", "*.cts", "*.js", "*.jsx", "*.mjs", "*.cjs"): {
        "typescript": ("typescript-language-server", "--stdio"),
    },
    ("*.go",): {"gopls": ("gopls",)},
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "gopls": {"pullDiagnostics": True},
    "typescript-language-server": {
        "disableAutomaticTypingAcquisition": True,
        # While the project loads, the syntax server would answer from the open file alone.
        "tsserver": {"useSyntaxServer": "never"},
    },
}
_LANGUAGE_IDS = {
    suffix: language
    for language, suffixes in {
        "python": "py pyi",
        "typescript": "ts mts cts",
        "typescriptreact": "tsx",
        "javascript": "js mjs cjs",
        "javascriptreact": "jsx",
        "rust": "rs",
        "ruby": "rb",
        "cpp": "cc cxx hpp h",
        "csharp": "cs",
        "kotlin": "kt kts",
        "shellscript": "sh bash",
    }.items()
    for suffix in suffixes.split()
}
PROJECT_FILES = names(
    "pyproject.toml pyrightconfig.json ty.toml setup.cfg package.json tsconfig*.json jsconfig.json "
    "go.mod go.work Cargo.toml compile_commands.json"
)
"""Files that a server reads from disk when it starts."""


@dataclass(frozen=True)
class Server:
    """A language server that can be started."""

    name: str
    command: tuple[str, ...]
    files: tuple[str, ...]
    is_detected: bool = False
    """The user did not choose it, so it needs their trust."""
    is_installed: bool = True

    def serves(self, path: str) -> bool:
        return self._matches(path)

    @property
    def to_trust(self) -> tuple[Check, ...]:
        """Its command, in the form in which the user trusts one."""
        return (Check(f"language server {self.name}", self.command),) if self.is_detected else ()

    @property
    def options(self) -> dict[str, Any]:
        """Its `initializationOptions`."""
        programs = (Path(word).stem for word in self.command)
        return next((_OPTIONS[program] for program in programs if program in _OPTIONS), {})

    @cached_property
    def _matches(self) -> Callable[[str], bool]:
        return matcher(self.files)


def servers_of(root: Path, settings: Settings) -> list[Server]:
    """The user's servers, then one for each other language that has one installed. It blocks."""
    path = environment(root, root)["PATH"]

    def find(command: Sequence[str]) -> str | None:
        program = command[0] if Path(command[0]).name == command[0] else root / command[0]
        return shutil.which(program, path=path)

    chosen = settings.language_servers
    servers = [
        Server(name, each.command, each.files, is_installed=bool(find(each.command)))
        for name, each in chosen.items()
        if each.command
    ]
    for files, commands in _LANGUAGES.items():
        found = {
            name: at for name in commands if name not in chosen and (at := find(commands[name]))
        }
        if found and not any(server.serves(files[0].replace("*", "a")) for server in servers):
            # One in the project's own environment is the one that the project uses.
            name = min(found, key=lambda each: not Path(found[each]).is_relative_to(root))
            servers.append(Server(name, commands[name], files, is_detected=True))
    return servers


def in_project(servers: Sequence[Server], files: Sequence[str]) -> list[Server]:
    """Those that are installed, and serve one of the files."""
    return [each for each in servers if each.is_installed and any(map(each.serves, files))]


def language_id(path: str) -> str:
    suffix = PurePosixPath(path).suffix.removeprefix(".")
    return _LANGUAGE_IDS.get(suffix, suffix)
