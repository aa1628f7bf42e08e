"""`node --test`, which prints TAP or, in newer versions, its `spec` report.

Neither says which file a passing test is in, so namesakes are told apart by their order.
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.base.lines import Account, Lines
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import Runner, WantedTests
from assay.ecosystems.base.tally import Tally, headline
from assay.ecosystems.languages.javascript.common import FILES, parse_javascript_id
from assay.ecosystems.languages.javascript.coverage import read_coverage
from assay.ecosystems.languages.javascript.probing import attach_node
from assay.ecosystems.languages.javascript.tracebacks import javascript_cause
from assay.sandbox.environment import project_folders
from assay.sandbox.files import setting

_TAP_OPENS = r"TAP version 1[34]$"
_SPEC_OPENS = r" {0,80}[✔✖﹣⚠] .* \(\d{1,9}\.\d{1,9}ms\)"

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_POINT = re.compile(r"( {0,80})(ok|not ok)(?: \d{1,9})?(?: -)?(?: (.*))?$")
_TAPE_POINT = re.compile(r"(?:not )?ok \d{1,9} [^-#]")
"""tape writes no dash. Its assertions share a few names, and a comment above names their test."""
_DIRECTIVE = re.compile(r"(?:^| )# (?:(skip|todo)|time=)", re.IGNORECASE)
_PLAN = re.compile(r"1\.\.(\d{1,9})")
_ERROR = re.compile(r"^(?:error|message): (?:[|>]-?\n((?:  .*\n|\n)+)|['\"`]?(.*))", re.MULTILINE)
_LOCATION = re.compile(r"^(?:location: '|test at )(.{1,500}):(\d{1,9}):\d", re.MULTILINE)
_RESULT = re.compile(r"( {0,80})([✔✖﹣⚠▶]) (.*) \(\d{1,9}(?:\.\d{1,9})?ms\)( # .*)?$")
_THROWN = re.compile(r"^\w{0,100}Error\b.*", re.MULTILINE)


@dataclass
class _Result:
    """A test or a suite, at its depth in the report."""

    depth: int
    account: Account
    echo: bool = False
    """It failed, and so did one of its subtests."""


def _nest(results: list[_Result], parent: _Result) -> None:
    """Add `parent`, which both formats print after its subtests."""
    for result in reversed(results):
        if result.depth <= parent.depth:
            break
        result.account.name = f"{parent.account.name} > {result.account.name}"
        parent.echo |= result.account.status is TestStatus.FAILED
    results.append(parent)


def _read_report(file: Path, tally: Tally) -> bool:
    """Read the TAP of one package of a workspace. The line above it names the package's folder."""
    folder, _, tap = file.read_text("utf-8", "replace").partition("\n")
    if not re.match(_TAP_OPENS, tap.partition("\n")[0]):
        return False
    _read_tap(Lines(tap.split("\n")), tally, tally.places.path(folder) or ".")
    return True


def _read_tap(lines: Lines, tally: Tally, package: str = ".") -> None:
    next(lines)
    results: list[_Result] = []
    comments = lines.account("")
    planned, seen, title = None, 0, ""
    for line in lines:
        if found := _POINT.match(line):
            point = _point(found, comments, lines)
            if title and _TAPE_POINT.match(line):
                point.account.name = f"{title} > {point.account.name}"
            _nest(results, point)
            comments = lines.account("")
            seen += not found[1]
        elif found := _PLAN.match(line):
            planned = int(found[1])
        elif line.startswith("# ") and not line.startswith("# Subtest"):
            comments.add(title := line[2:])
        if planned is not None and seen >= planned:
            break
    else:
        tally.unfinished = True
    for result in results:
        text = result.account.text
        if package != "." and not parse_javascript_id(result.account.name).is_file:
            result.account.name = f"{package} > {result.account.name}"
        result.echo &= not re.search(r"^failureType: '(?!subtestsFailed)", text, re.MULTILINE)
        if result.account.status is not TestStatus.PASSED or "\ntype: 'suite'" not in text:
            _record(result, text, tally)


def _point(found: re.Match[str], comments: Account, lines: Lines) -> _Result:
    name = found[3] or "unnamed"
    status = TestStatus.PASSED if found[2] == "ok" else TestStatus.FAILED
    if directive := _DIRECTIVE.search(name):
        name = name[: directive.start()]
        status = TestStatus.SKIPPED if directive[1] else status
    account = lines.account(re.sub(r"\\([#\\])", r"\1", name), status)
    indent = f"{found[1]}  "
    for number, line in enumerate(lines):
        if (line and not line.startswith(indent)) or (number == 0 and line != f"{indent}---"):
            lines.put_back(line)
            break
        if line == f"{indent}...":
            break
        if status is TestStatus.FAILED or "type: " in line or number == 0:
            account.add(line.removeprefix(indent))
    # A file that cannot be loaded has its error in the comments before it.
    if "\nexitCode: " in account.text:
        for line in comments.text.split("\n"):
            account.add(line)
    return _Result(len(found[1]), account)


def _read_spec(lines: Lines, tally: Tally) -> None:
    results: list[_Result] = []
    failed: dict[str, Account] = {}
    before = "\n".join(lines.unclaimed)
    for line in lines:
        if line.startswith("ℹ duration_ms "):
            break
        if found := _RESULT.match(line):
            status = TestStatus.FAILED if found[2] == "✖" else TestStatus.PASSED
            skipped = found[4] or found[2] in "﹣⚠"
            account = lines.account(found[3], TestStatus.SKIPPED if skipped else status)
            _nest(results, _Result(len(found[1]), account))
            if account.status is TestStatus.FAILED:
                failed[line.strip()] = account
    else:
        # Other tools print ticks and times too.
        return
    _failing_tests(lines, failed)
    for result in results:
        text = result.account.text
        result.echo &= not text
        _record(result, f"{text}\n{before}" if "'test failed'" in text else text, tally)


def _failing_tests(lines: Lines, failed: dict[str, Account]) -> None:
    account = None
    location = ""
    for line in lines:
        if line.startswith("test at "):
            location = line
        elif line.startswith(("✖ ", "⚠ ")):
            if account := failed.get(line):
                account.add(location)
        elif line and not line.startswith((" ", "ℹ ")):
            lines.put_back(line)
            return
        elif account:
            account.add(line[2:])


def _record(result: _Result, text: str, tally: Tally) -> None:
    status = result.account.status or TestStatus.FAILED
    if status is TestStatus.FAILED and result.echo:
        return
    name = tally.distinct(result.account.name)
    if status is not TestStatus.FAILED:
        tally.test(name, status)
        return
    _, place = javascript_cause(_LOCATION.sub("", text), tally.places)
    if place[0] is None:
        place = tally.places.first(_LOCATION.findall(text))
    tally.failed_test(name, _message(text), place, text)


def _message(text: str) -> str:
    error, thrown = _ERROR.search(f"{text}\n"), _THROWN.search(text)
    if error and not (thrown and error[2] == "test failed'"):
        return textwrap.dedent(error[1]) if error[1] else error[2].rstrip("'\"`")
    return thrown[0] if thrown else headline(text.partition("\n")[2])


def package_manager(root: Path) -> str:
    for folder in project_folders(root, root):
        named = str(setting(folder / "package.json", "packageManager")).partition("@")[0]
        locked = (tool for name, tool in _LOCKS.items() if (folder / name).is_file())
        if found := named if named in _LOCKS.values() else next(locked, None):
            return found
    return "npm"


def _detect(root: Path) -> Check | None:
    """The `test` script, whichever runner it starts."""
    script, tool = setting(root / "package.json", "scripts", "test"), package_manager(root)
    if not isinstance(script, str) or not script.strip() or "no test specified" in script:
        return None
    # `bun test` is bun's own runner, not the script.
    return Check("node", "bun run test" if tool == "bun" else f"{tool} test")


def _select(wanted: WantedTests) -> list[str]:
    tests = list(wanted.tests(FILES))
    paths, titles = [path for path, _ in tests], [title for _, title in tests]
    # A subtest runs only if the test around it does, and an id does not say which is a suite.
    outermost = (re.escape(re.sub(r" #\d+$", "", title.partition(" > ")[0])) for title in titles)
    names = [f"--test-name-pattern=^{name}( #\\d+)?$" for name in outermost] if all(titles) else []
    # Only some versions of node take a folder.
    files = all(re.search(rf"\.{FILES}$", path) for path in paths)
    return [*names, *(f"./{wanted.from_cwd(path)}" for path in dict.fromkeys(paths) if files)]


RUNNER = Runner(
    "node",
    starts=r"(?:node|tsx) (?:.* )?--test",
    printed={_TAP_OPENS: _read_tap, _SPEC_OPENS: _read_spec},
    parse_id=parse_javascript_id,
    read_report=_read_report,
    read_coverage=read_coverage,
    in_makefile=r"\b(npm|pnpm|yarn|bun|npx|node|jest|vitest|mocha)\b",
    detect=_detect,
    attach=attach_node,
    select=_select,
    skips_the_rest=True,
)
