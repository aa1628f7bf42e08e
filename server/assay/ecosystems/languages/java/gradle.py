"""Gradle. An init script makes it run its tests every time, and go on past a failure."""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

from assay.config.settings import Check, format_command
from assay.ecosystems.base.lines import Lines
from assay.ecosystems.base.runner import Runner, RunnerLaunch, WantedTests
from assay.ecosystems.base.tally import Tally, headline
from assay.ecosystems.languages.java.reports import (
    REPORTS,
    parse_java_id,
    read_reports,
    wanted_methods,
)
from assay.sandbox.files import link
from assay.sandbox.visibility.home import without_credentials

SCRIPTS = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")

_STARTS = r"gradlew?(?:\.bat)?"
_SHARED = ("caches", "wrapper", "jdks")
_KOTLIN_ERROR = r"e: (\S.*\.kts?)(?::(\d+):\d+|: \((\d+), \d+\):) (.+)"
_CRASHED = re.compile(r"Gradle Test Executor|Could not complete execution|Test process encountered")
_ABOUT_TESTS = re.compile(r"(?<![a-z])test|Test|(?i:junit)|\b(?:sourceSets|onlyIf|enabled)\b")
_DEPENDENCY = re.compile(r"\s*\w*(?:[iI]mplementation|Only|[aA]pi|[pP]rocessor)\b")


def test_settings(text: str, _: Collection[str]) -> object:
    """The statements of a build script that are about tests, each with its whole block."""
    kept, depth = [], 0
    for line in text.splitlines():
        code = re.sub(r"(?:^|\s)//.*", "", line).strip()
        if code and (depth > 0 or (_ABOUT_TESTS.search(code) and not _DEPENDENCY.match(code))):
            kept.append(code)
            depth = max(depth + code.count("{") - code.count("}"), 0)
    return kept


def _detect(root: Path) -> Check | None:
    wrapper = "gradlew.bat" if os.name == "nt" else "./gradlew"
    if not any((root / name).is_file() for name in SCRIPTS):
        return None
    if (root / wrapper).is_file():
        shell = "" if os.access(root / wrapper, os.X_OK) else "sh "
        return Check("gradle", f"{shell}{wrapper} test", timeout=900)
    return None if (root / "pom.xml").is_file() else Check("gradle", "gradle test", timeout=900)


def _select(wanted: WantedTests) -> list[str]:
    """A pattern that starts with a capital letter is compared with the class's simple name."""
    return [
        pattern
        for owner, method in wanted_methods(wanted)
        for pattern in ([f"{owner}.{method}"] if method else [owner, f"{owner}$*"])
    ]


def _attach(launch: RunnerLaunch) -> None:
    """Gradle finds init scripts only in its user home, so the run gets one of its own.

    That also keeps it from the user's daemon, which would build their files and not the draft.
    """
    if not launch.may_start(_STARTS, *SCRIPTS):
        return
    launch.collects, launch.collects_for = REPORTS, "gradle"
    home = launch.scratch / "gradle"
    (home / "init.d").mkdir(parents=True)
    script = home / "init.d" / "assay.gradle"
    script.write_bytes(Path(__file__).with_name("init.gradle").read_bytes())
    (home / "selection.json").write_text(json.dumps(launch.selection.get("gradle", [])))
    options = "-Dorg.gradle.daemon=false"
    if real := _user_home(launch):
        _share(real, home, launch)
        options += f' "-Dgradle.user.home={home}"'
    elif launch.alone:
        added = ("--init-script", str(script))
        is_line = isinstance(launch.run, str)
        launch.run = f"{launch.run} {format_command(added)}" if is_line else (*launch.run, *added)
    launch.env_additions["GRADLE_OPTS"] = options


def _user_home(launch: RunnerLaunch) -> Path | None:
    """None if the command chooses its own."""
    commands = " ".join([format_command(launch.run), *(call.line for call in launch.calls)])
    if re.search(r"GRADLE_USER_HOME|gradle[.-]user[.-]home|gradle\S* (?:.* )?-g ", commands):
        return None
    named = launch.variable("GRADLE_USER_HOME")
    if named and not Path(named).is_absolute():
        return None
    return Path(named) if named else Path.home() / ".gradle"


def _share(real: Path, home: Path, launch: RunnerLaunch) -> None:
    """Give `home` the user's downloads and settings."""
    for name in _SHARED:
        if (real / name).is_dir():
            link(home / name, real / name, to_folder=True)
    allowed = [Path(os.path.expanduser(path)) for path in launch.check.readable]  # noqa: PTH111
    for file in (real / "gradle.properties", *real.glob("init.gradle*"), *real.glob("init.d/*")):
        if file.is_file():
            whole = any(map(file.is_relative_to, allowed))
            data = file.read_bytes() if whole else without_credentials(file).encode()
            (home / file.relative_to(real)).write_bytes(data)


def _read_failure(lines: Lines, tally: Tally) -> None:
    """Why a task failed, unless the reports or the compiler have said so."""
    account = lines.account(next(lines))
    for line in lines:
        if line.startswith(("* Try:", "* Exception is:", "BUILD FAILED")):
            break
        account.add(line)
    text = account.text
    causes = re.findall(r"(?m)^ *> (.+)", text)
    if "There were failing tests" in text:
        return
    tally.unfinished |= bool(_CRASHED.search(text))
    task = re.search(r"for task '(.+?)'", text)
    tally.left_unrun = f"{task[1] if task else 'the build'} fails outside any test. Fix that first."
    if not re.search(r"Compilation (?:failed|error)", text):
        message = " ".join([headline(text), *causes[:1]])
        if "Timeout waiting to lock" in text:
            message = "Your Gradle daemon has locked its cache. Run `gradle --stop`, and try again."
        tally.failure(task[1] if task else headline(text), message, detail=text)


def _read_kotlin_error(lines: Lines, tally: Tally) -> None:
    if found := re.match(_KOTLIN_ERROR, next(lines)):
        path = tally.places.path(found[1])
        tally.finding(path, int(found[2] or found[3]), found[4], found[0])


RUNNER = Runner(
    "gradle",
    starts=rf"(?:sh \S*)?{_STARTS}",
    printed={r"\* What went wrong:$": _read_failure, _KOTLIN_ERROR: _read_kotlin_error},
    parse_id=parse_java_id,
    read_collected=read_reports,
    in_makefile=r"\bgradlew?\b",
    detect=_detect,
    attach=_attach,
    select=_select,
    exclusive=True,
)
