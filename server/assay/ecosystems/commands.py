"""What the checks' commands lead to: tools, scripts, npm scripts and Makefiles."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from assay.config.settings import Check, CommandLine
from assay.ecosystems.languages.javascript.fan_out import FanOut, fan_out
from assay.ecosystems.languages.javascript.workspaces import chosen_by
from assay.ecosystems.registry import RUNNERS
from assay.sandbox.files import file_text
from assay.sandbox.shell import Invocation, invocations

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "source", "."})
_INTERPRETER = re.compile(
    r"(python|pypy)[\d.]*|py|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|pwsh"
)
_PACKAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_SCRIPT_RUNNERS = frozenset({"npm-run-all", "npm-run-all2", "run-s", "run-p"})
_LAUNCHERS = frozenset({"uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "rye", "coverage"})
_PREFIXES = frozenset({"env", "time", "timeout", "exec", "nice", "npx", "uvx", "cross-env"})
_PREFIXES |= {"c8", "nyc"}
_OTHER_RUNNERS = frozenset({"ava", "bats"})
"""Assay does not read their results, but knows that the files which they are given are tests."""
_BUILD_WRAPPERS = frozenset({"gradlew", "mvnw"})
"""Generated scripts that only find and start their tool. Their lines are no steps of a check."""
_LOADING_OPTIONS = frozenset({"--require", "--import", "--loader", "--config", "--rcfile"})
_LOADING_OPTIONS |= {"--config-file", "-c", "-r"}
_LOADABLE = re.compile(r"(rc|\.(ini|toml|cfg|conf|json|ya?ml|[cm]?[jt]s|rb))$")
_FOLDER_OPTIONS = frozenset({"-C", "--prefix", "--cwd", "--dir", "--directory"})
_VALUED_OPTIONS = _LOADING_OPTIONS | _FOLDER_OPTIONS
_VALUED_OPTIONS |= {"--with", "--extra", "--group", "--python", "--project", "-W", "-X"}
_VALUED_OPTIONS |= {"--reporter", "--include", "--exclude"}
_VARIABLE = re.compile(r"\$[({](\w+)[)}]")
_JUDGING_NAME = re.compile(r"test|check|verif|lint|valid|\bci\b|\.(sh|bash)$", re.I)


class CheckCommands:
    def __init__(
        self, root: Path, checks: Iterable[Check], read: Callable[[str], str | None] | None = None
    ) -> None:
        """`read` gives a file's text without the pending hunks. By default it is the disk's."""
        self.words: set[str] = set()
        """Every word of every command that was reached."""
        self.calls: list[Invocation] = []
        """Every program that was reached, with and without what launches it."""
        self.steps: list[Invocation] = []
        """The programs in the order in which they would run, without what launches them."""
        self.branches: dict[Invocation, dict[str, list[Invocation]]] = {}
        """For a step that fans out over a workspace, the steps in each package, by its folder."""
        self.scripts: set[str] = set()
        """Files that run the checks, or configure them."""
        self.tests: set[str] = set()
        """Files that are handed to a test runner."""
        self.npm_scripts = {"pretest", "test", "posttest"}
        self._read = read or (lambda path: file_text(root / path))
        self._folder = root
        self._root = re.compile(rf"(?:{re.escape(root.as_posix())}|\$PWD|\$\{{PWD\}})/")
        self._followed: set[tuple[CommandLine, str]] = set()
        for check in checks:
            self._follow(check.run, check.cwd, direct=True)

    @property
    def steps_in_packages(self) -> list[Invocation]:
        return [step for each in self.branches.values() for own in each.values() for step in own]

    @property
    def packages_only_test(self) -> bool:
        """Whether the packages' scripts build nothing, so that they can run in any order."""
        steps = (step for step in self.steps_in_packages if step.program not in _PACKAGERS)
        return all(any(runner.is_started_by(step) for runner in RUNNERS) for step in steps)

    def _follow(self, command: CommandLine, cwd: str, direct: bool) -> None:
        if (command, cwd) not in self._followed:
            self._followed.add((command, cwd))
            for call in invocations(command, cwd):
                self.words.update(call.words, [call.program])
                words = tuple(self._from_root(word, call.cwd) for word in call.words)
                self._visit(call._replace(words=words), direct)

    def _from_root(self, word: str, cwd: str) -> str:
        """Turn an absolute path inside the workspace into a relative one."""
        found = self._root.match(word)
        if found is None:
            return word
        way = "." if word.startswith("$") else posixpath.relpath(".", cwd)
        return f"{way}/{word[found.end() :]}"

    def _visit(self, call: Invocation, direct: bool) -> None:
        self.calls.append(call)
        program, arguments = call.program, call.words[1:]
        loaded = filter(_LOADABLE.search, _values(arguments, _LOADING_OPTIONS))
        self.scripts.update(map(call.path, loaded))
        if not (_launched(call) or _module(call)):
            self.steps.append(call)
        if launched := _launched(call):
            self._visit(launched, direct)
        elif fan := fan_out(_relocated(call)):
            self._fan_out(call, fan, direct)
        elif program in _PACKAGERS:
            self._packager(call, direct)
        elif program in _SCRIPT_RUNNERS:
            for name in _matching(_operands(arguments), self._scripts_in(call.cwd)):
                self._package_script(call.cwd, name, direct)
        elif program in ("make", "gmake", "$(MAKE)"):
            self._make(call)
        elif program in _SHELLS or _INTERPRETER.fullmatch(program):
            self._interpreter(call, direct)
        elif program in _OTHER_RUNNERS or any(
            r.takes_test_files and r.is_started_by(call) for r in RUNNERS
        ):
            if not any("doctest" in word for word in arguments):
                self.tests.update(call.path(word.split("::")[0]) for word in _operands(arguments))
        elif "/" in call.words[0] or program.endswith(".py"):
            self._script(call, call.words[0], direct)

    def _interpreter(self, call: Invocation, direct: bool) -> None:
        arguments = call.words[1:]
        first = next(iter(_operands(arguments)), None)
        options = arguments if first is None else arguments[: arguments.index(first)]
        runs_no_file = {"-n"} if call.program in _SHELLS else {"--check", "-c", "-e", "--eval"}
        if call.program in _SHELLS and any(re.fullmatch(r"-\w*c", word) for word in options):
            for command in _values(arguments, {"-c"}) or [first or ""]:
                self._follow(command, call.cwd, direct)
        elif first is None or runs_no_file.intersection(options):
            return
        elif inner := _module(call):
            module = first.replace(".", "/")
            self._script(call, f"{module}.py", direct)
            self._script(call, f"{module}/__main__.py", direct)
            self._visit(inner, direct)
        elif "--test" in options:
            self.tests.update(map(call.path, _operands(arguments)))
        else:
            self._script(call, first, direct)

    def _script(self, call: Invocation, word: str, direct: bool) -> None:
        path = call.path(word)
        # A script that is called indirectly, or whose output is piped, may be the program under
        # test.
        if (direct and not call.piped) or _JUDGING_NAME.search(path):
            self.scripts.add(path)
            if posixpath.basename(path) in _BUILD_WRAPPERS:
                return
            text = self._read(path) or ""
            if call.program in _SHELLS or path.endswith(".sh") or re.match(r"#!.*sh\b", text):
                self._follow(text, call.cwd, direct=False)

    def _packager(self, call: Invocation, direct: bool) -> None:
        call = _relocated(call)
        verbs = ("run", "run-script", "exec")
        operands = [word for word in _operands(call.words[1:]) if word not in verbs]
        for name in operands[:1]:
            # Where no script has that name, pnpm and yarn run the program that has.
            inner = call._replace(words=call.words[call.words.index(name, 1) :])
            is_tool = fan_out(inner) or inner.program in _SCRIPT_RUNNERS
            is_tool = is_tool or any(runner.is_started_by(inner) for runner in RUNNERS)
            if not self._package_script(call.cwd, name, direct) and is_tool:
                self._visit(inner, direct)

    def _package_script(self, folder: str, name: str, direct: bool) -> bool:
        """Follow a script of the package in `folder`. Returns whether it has that script."""
        scripts = self._scripts_in(folder)
        for script in (f"pre{name}", name, f"post{name}"):
            self.npm_scripts.add(script)
            self._follow(str(scripts.get(script, "")), folder, direct)
        return name in scripts

    def _scripts_in(self, folder: str) -> dict[str, object]:
        manifest = posixpath.normpath(f"{folder}/package.json")
        try:
            return dict(json.loads(self._read(manifest) or "")["scripts"])
        except (ValueError, KeyError, TypeError):
            return {}

    def _fan_out(self, call: Invocation, fan: FanOut, direct: bool) -> None:
        branches = self.branches[call] = {}
        for folder in chosen_by(self._folder, _relocated(call), fan):
            known = len(self.steps)
            self._follow(fan.command, folder, direct)
            for name in fan.scripts:
                self._package_script(folder, name, direct)
            branches[folder] = self.steps[known:]
            del self.steps[known:]

    def _make(self, call: Invocation) -> None:
        call = _relocated(call)
        self.words.add("make")
        files = [call.path(name) for name in _values(call.words, {"-f", "--file"}) or MAKEFILES]
        self.scripts.update(files)
        rules = make_rules(next(filter(None, map(self._read, files)), ""))
        waiting = _operands(call.words[1:]) or [name for name in rules if name[0] not in ".$"][:1]
        # A target's prerequisites come before its recipe, whose lines start with a tab.
        while waiting:
            if not (next_ := waiting.pop(0)).startswith("\t"):
                lines = rules.pop(next_, [])
                needs = (e for n in lines if not n.startswith("\t") for e in _expansions(n, rules))
                waiting[:0] = [*" ".join(needs).split(), *(n for n in lines if n.startswith("\t"))]
                continue
            as_written, filled = _expansions(next_.lstrip("\t@+-"), rules)
            known = len(self.steps)
            self._follow(as_written, call.cwd, direct=False)
            if filled != as_written:
                del self.steps[known:]
                self._follow(filled, call.cwd, direct=False)


def make_rules(text: str) -> dict[str, list[str]]:
    """By target or variable: the lines that say what it needs, runs or stands for.

    A variable's key begins with `$`, and a line of a recipe with a tab.
    """
    rules: dict[str, list[str]] = {}
    targets: list[str] = []
    for line in text.replace("\\\n", " ").splitlines():
        names, colon, rest = line.partition("#")[0].partition(":")
        if line.startswith("\t"):
            rest = line
        elif variable := re.match(r"(\w+) *[:?+]{0,2}=(.*)", line):
            targets, rest = [f"${variable[1]}"], variable[2]
        elif colon:
            targets = names.split()
        else:
            continue
        for target in targets:
            rules.setdefault(target, []).append(rest)
    return rules


def _expansions(recipe: str, rules: dict[str, list[str]]) -> list[str]:
    """A line of a rule as it stands, and with the first value of each variable that has one."""
    usual = re.sub(r"\$[({](MAKE|PYTHON|NODE)[)}]", lambda name: name[1].lower(), recipe)
    filled = usual
    for _ in range(3):
        filled = _VARIABLE.sub(lambda name: rules.get(f"${name[1]}", [name[0]])[0].strip(), filled)
        filled = filled[:10_000]
    return [usual, filled]


def sole_program(command: CommandLine) -> Invocation | None:
    """What `command` starts, past `uv run`, `python -m` and their like, if it does nothing else."""
    if isinstance(command, str) and re.search(r"[;&|<>`\n]|\$\(", command.strip()):
        return None
    call = next(invocations(command, "."), None)
    while call and (inner := _launched(call) or _module(call)):
        call = inner
    return call


def _launched(call: Invocation) -> Invocation | None:
    words = call.words[1:]
    if call.program in _LAUNCHERS and "run" in words:
        words = words[words.index("run") + 1 :]
    elif call.program not in _PREFIXES:
        return None
    first = next((word for word in _operands(words) if not re.match(r"\w+=|\d", word)), None)
    return call._replace(words=words[words.index(first) :]) if first else None


def _module(call: Invocation) -> Invocation | None:
    first = next(iter(_operands(call.words[1:])), None)
    at = call.words.index(first, 1) if first and _INTERPRETER.fullmatch(call.program) else 0
    return call._replace(words=call.words[at:]) if "-m" in call.words[:at] else None


def _matching(tasks: Iterable[str], scripts: Collection[str]) -> list[str]:
    """The scripts that npm-run-all's tasks name. `*` stops at a colon, and `**` does not."""
    globs = (re.escape(task.partition(" ")[0]) for task in tasks)
    patterns = (glob.replace(r"\*\*", ".+").replace(r"\*", "[^:]*") for glob in globs)
    return [name for pattern in patterns for name in scripts if re.fullmatch(pattern, str(name))]


def _values(arguments: Sequence[str], options: Iterable[str]) -> list[str]:
    joined = (word.partition("=")[::2] for word in arguments if "=" in word)
    return [value for option, value in [*pairwise(arguments), *joined] if option in options]


def _operands(arguments: Sequence[str]) -> list[str]:
    return [
        word
        for before, word in pairwise(["", *arguments])
        if not word.startswith("-") and before not in _VALUED_OPTIONS
    ]


def _relocated(call: Invocation) -> Invocation:
    folders = _values(call.words, _FOLDER_OPTIONS)
    return call._replace(cwd=call.path(folders[-1])) if folders else call
