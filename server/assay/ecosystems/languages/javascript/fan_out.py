"""Commands that run a script in several packages, such as `pnpm -r test` and `turbo run test`."""

import posixpath
import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from assay.sandbox.shell import Invocation

_FILTERS = {
    "pnpm": ("--filter", "-F"),
    "npm": ("--workspace", "-w"),
    "yarn": ("--include", "--from"),
    "bun": ("--filter", "-F"),
    "turbo": ("--filter", "-F"),
    "lerna": ("--scope",),
    "nx": ("--projects", "-p"),
}
_EXCLUSIONS = ("--exclude", "--ignore")
_TARGETS = ("-t", "--target", "--targets")
_VALUED = ("--concurrency", "--workspace-concurrency", "--jobs", "-j", "--base", "--head")
_VALUED_TOO = ("--reporter", "--cache", "--cache-dir", "--output-logs", "--log-order", "--ui")
_EVERY_PACKAGE = frozenset({"-r", "--recursive", "--workspaces", "--ws", "-ws"})
_VERBS = frozenset({"run", "run-script", "recursive", "workspaces", "foreach"})


class FanOut(NamedTuple):
    scripts: tuple[str, ...]
    command: tuple[str, ...]
    """What it runs in each package instead of a script."""
    filters: tuple[str, ...]
    """Globs of the packages' names or folders. One that starts with `!` leaves some out."""
    is_plain: bool
    """It passes no arguments on to the scripts."""

    def chooses(self, folder: str, name: str) -> bool:
        """If a filter goes by git or by dependencies, any package may be chosen."""

        def matches(glob: str) -> bool:
            glob = posixpath.normpath(glob.strip("{}"))
            names = (name, name.rpartition("/")[2], folder)
            return any(fnmatchcase(each, glob) for each in names) or folder.startswith(f"{glob}/")

        wanted = [glob for glob in self.filters if not glob.startswith("!")]
        unwanted = (glob[1:] for glob in self.filters if glob.startswith("!"))
        chosen = not wanted or any(re.search(r"\.\.\.|\[", g) or matches(g) for g in wanted)
        return chosen and not any(map(matches, unwanted))


def fan_out(call: Invocation) -> FanOut | None:
    tool = call.program
    if tool not in _FILTERS:
        return None
    operands, options, passed_on = _parse(call)
    filters = [value for name, value in options if name in _FILTERS[tool]]
    filters += [f"!{value}" for name, value in options if name in _EXCLUSIONS]
    if tool == "yarn" and operands[:1] == ["workspace"]:
        filters, operands = operands[1:2], operands[2:]
    everywhere = _EVERY_PACKAGE.intersection(name for name, _ in options)
    by_verb = operands[:1] in (["workspaces"], ["recursive"])
    if not (filters or everywhere or by_verb or tool in ("turbo", "lerna", "nx")):
        return None
    while operands and operands[0] in _VERBS:
        del operands[0]
    if operands[:1] == ["exec"]:
        return FanOut((), (*operands[1:], *passed_on), tuple(filters), False)
    scripts = operands if tool == "turbo" else operands[:1]
    if tool == "nx":
        scripts, filters = _nx_targets(operands, options, filters)
    is_plain = not passed_on and (tool in ("turbo", "nx") or len(operands) == 1)
    return FanOut(tuple(scripts), (), tuple(filters), is_plain)


def _nx_targets(
    operands: list[str], options: list[tuple[str, str]], filters: list[str]
) -> tuple[list[str], list[str]]:
    if named := [value for name, value in options if name in _TARGETS]:
        return [*",".join(named).split(","), *operands[1:]], ",".join(filters).replace(
            ",", " "
        ).split()
    project, _, target = "".join(operands[:1]).partition(":")
    return ([target], [project]) if target else (operands[:1], operands[1:2])


def _parse(call: Invocation) -> tuple[list[str], list[tuple[str, str]], list[str]]:
    """The operands, the options with their values, and the words that are passed on."""
    valued = {*_FILTERS[call.program], *_EXCLUSIONS, *_VALUED, *_VALUED_TOO}
    valued.update(_TARGETS if call.program == "nx" else ())
    operands: list[str] = []
    options: list[tuple[str, str]] = []
    words = iter(call.words[1:])
    for word in words:
        name, equals, value = word.partition("=")
        if word == "--":
            break
        if word.startswith("-"):
            options.append((name, next(words, "") if name in valued and not equals else value))
        else:
            operands.append(word)
            # pnpm gives all that follows the name of a script or a program to that.
            if call.program == "pnpm" and word not in (*_VERBS, "exec"):
                break
    return operands, options, list(words)
