"""`bun test`. Its JUnit report is read, or what it prints where its stand-in is not reached."""

import os
import re
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.base.lines import Account, Lines
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import Runner, RunnerLaunch, WantedTests
from assay.ecosystems.base.stand_in import stand_in
from assay.ecosystems.base.tally import Tally, headline
from assay.ecosystems.base.xml_report import cases
from assay.ecosystems.languages.javascript.common import FILES, parse_javascript_id, title_pattern
from assay.ecosystems.languages.javascript.tracebacks import javascript_cause
from assay.sandbox.files import setting

_SCRIPT = """
for word do
  case $word in -*) ;; *) break ;; esac
done
[ "$word" = test ] || PATH=$given_path exec "$real" "$@"
before=
for word do
  shift
  case $before:$word in *:--bail | *:--bail=* | --bail:[0-9]*) ;; *) set -- "$@" "$word" ;; esac
  before=$word
done
case " $* " in *" --reporter"* | *" --help "*) selected exec "$real" "$@" ;; esac
[ -e "$own/has-report" ] && selected exec "$real" "$@"
open_report
selected "$real" "$@" --reporter=junit --reporter-outfile="$report"
status=$?
# There is none if there are no tests.
[ -s "$report" ] || rm -f "$report"
exit $status
"""
_PROJECT_FILES = ("bun.lock", "bun.lockb", "bunfig.toml")
_OPENS = r"bun test v\d"
_FILE = re.compile(rf"(?:::group::)?(\S.*\.{FILES}):$")
_TEST = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$")
_STATUS = {"pass": TestStatus.PASSED, "fail": TestStatus.FAILED}
_UNHANDLED = "(unhandled error)"
_RULE = "-" * 31


def _read_report(file: Path, tally: Tally) -> bool:
    number = file.stem.partition("-")[2]
    base = (file.parent.parent / "bun" / number).read_text("utf-8").rstrip("\n")
    for case in cases(file.read_bytes()):
        path = tally.places.path(case.get("file") or case.suites[0], base)
        titles = [] if case.get("name") == _UNHANDLED else [*case.suites[1:], case.get("name")]
        name = " > ".join([path or case.suites[0], *titles])
        name = tally.distinct(name) if titles else name
        if case.status is TestStatus.FAILED:
            found, line = javascript_cause(case.account, tally.places, base)[1]
            place = (found, line) if found else (path, case.line)
            tally.failed_test(name, case.message or case.kind, place, case.account)
        else:
            tally.test(name, case.status)
    return True


def _read_printed(lines: Lines, whole: Tally) -> None:
    """A test's account stands above its result.

    It is fuller than the report's, and older versions report no error outside a test at all.
    """
    tally, file, account = whole.unless_reported("bun"), "", lines.account(next(lines))
    is_repeating = False
    for line in lines:
        if re.match(r"Ran \d+ tests? across|No tests found|Bailed out after", line):
            break
        is_repeating |= bool(re.match(r"\d+ tests? (?:failed|skipped|todo):$", line))
        if heading := _FILE.match(line):
            file = tally.places.path(heading[1]) or heading[1]
        elif (test := _TEST.match(line)) and not is_repeating:
            name = tally.distinct(f"{file} > {test[2]}")
            tally.test(name, _STATUS.get(test[1], TestStatus.SKIPPED))
            if test[1] == "fail":
                _explain(name, account, whole, is_known=tally is not whole)
        elif line == _RULE and "# Unhandled error" in account.text and _RULE in account.kept:
            is_known = any(name.endswith(file) for name in whole.failures)
            _explain(file, account, whole, is_known)
        else:
            account.add(line)
            continue
        account = lines.account("")
    else:
        whole.unfinished = True
    if line.startswith("Bailed"):
        whole.left_unrun = "`bun test` stops at the first failure. Remove --bail from it."
    whole.closed.add("bun")


def _explain(name: str, account: Account, tally: Tally, is_known: bool) -> None:
    text = account.text.rpartition(_RULE)[2].strip("\n")
    message, place = javascript_cause(re.sub(r"(?m)^ *(?:\d+ \|.*|\^)\n", "", text), tally.places)
    if not is_known:
        place = place if place[0] else (name.partition(" > ")[0], None)
        tally.failed_test(name, message.rpartition("error: ")[2] or headline(text), place, text)
    elif name in tally.failures:
        tally.explain(name, place, text)


def _detect(root: Path) -> Check | None:
    """For a project with no `test` script. One that has it gets the check that runs the script."""
    script = setting(root / "package.json", "scripts", "test")
    if isinstance(script, str) and script.strip() and "no test specified" not in script:
        return None
    if not any((root / name).is_file() for name in _PROJECT_FILES):
        return None
    for _, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != "node_modules" and name[0] != "."]
        if any(re.search(rf"[._](?:test|spec)\.{FILES}$", name) for name in files):
            return Check("bun", "bun test")
    return None


def _select(wanted: WantedTests) -> list[str]:
    tests = list(wanted.tests(FILES))
    paths, titles = [path for path, _ in tests], [title for _, title in tests]
    arguments = [f"./{wanted.from_cwd(path)}" for path in dict.fromkeys(paths)] * all(paths)
    taken = any(re.match(r"-t$|--test-name-pattern", word) for word in wanted.call.words)
    if tests and all(titles) and not taken:
        arguments.append(f"--test-name-pattern={title_pattern(titles)}")
    return arguments if os.name != "nt" else []


def _attach(launch: RunnerLaunch) -> None:
    if launch.may_start("bunx?", *_PROJECT_FILES):
        stand_in(launch, "bun", _SCRIPT)
        if launch.check.junit and (launch.scratch / "bun").is_dir():
            (launch.scratch / "bun" / "has-report").touch()
        # Under a coding agent, bun prints only the tests that fail.
        launch.env["AGENT"] = "0"


RUNNER = Runner(
    "bun",
    starts=r"bun (?:--\S+ )*test",
    printed={_OPENS: _read_printed},
    parse_id=parse_javascript_id,
    read_report=_read_report,
    in_makefile=r"\bbun\b",
    detect=_detect,
    attach=_attach,
    select=_select,
    skips_the_rest=True,
)
