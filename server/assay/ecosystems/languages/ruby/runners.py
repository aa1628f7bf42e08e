"""RSpec and minitest. Ruby loads a probe through RUBYOPT, which listens beside their reporters."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check
from assay.core.ids import TestId, parse_id
from assay.ecosystems.base.lines import Lines
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import Runner, RunnerLaunch, WantedTests
from assay.ecosystems.base.tally import Tally
from assay.sandbox.environment import is_installed
from assay.sandbox.files import file_text

_BUNDLED = r"(?:bundle exec )?(?:ruby (?:-\S+ )*)?(?:\S*/)?"
_FRAME = re.compile(r"(?m)^(?:.*?: |[\s#]*)((?:[A-Za-z]:)?[^\s:][^:\n]{0,400}\.rb):(\d{1,9})\b")
_GEMS = re.compile(r"(?:^|/)(?:vendor/bundle|\.bundle|gems)/")
_FAILED_TO_LOAD = r"\A(?:An error occurred (?:while loading|in a `before)|While loading)"
_EVERY_TEST = "Dir.glob('test/**/{*_test,test_*}.rb').sort.each { |f| require './' + f }"


def _parse_id(text: str) -> TestId:
    return replace(parse_id(text, " > ", files=r"[^:>]*\.rb"), holds_all=text == "(set-up)")


def _pass_over(lines: Lines, _: Tally) -> None:
    """A line that says again what the probe has reported."""
    next(lines)


def _read_report(file: Path, tally: Tally) -> bool:
    """Each line is a result, and the last one is empty if the run got to its end."""
    finished = False
    for line in file.read_text("utf-8", "replace").split("\n")[:-1]:
        result = json.loads(line)
        if finished := not result:
            continue
        path = tally.places.path(result["file"])
        name = " > ".join(filter(None, [path, result["name"]])) or result["file"]
        if result["status"] != "failed":
            tally.test(name, TestStatus(result["status"]))
            continue
        frames = (each for each in _FRAME.findall(result["frames"]) if not _GEMS.search(each[0]))
        found, number = tally.places.first(frames)
        tally.failed_test(name, result["message"], (found or path, number), result["detail"])
    return finished


def _attach(launch: RunnerLaunch) -> None:
    if "RUBYOPT" in launch.env_additions or not launch.may_start(
        "bundle|ruby|rake|rails|rspec", "Gemfile", "gems.rb", "Rakefile", ".rspec", "spec"
    ):
        return
    folder = launch.scratch / "ruby"
    folder.mkdir()
    (folder / "assay_probe.rb").write_bytes(Path(__file__).with_name("probe.rb").read_bytes())
    wanted = {
        line: None for name in ("rspec", "minitest") for line in launch.selection.get(name, ())
    }
    (folder / "selection").write_text("\n".join(wanted), "utf-8", newline="\n")
    # A path in RUBYOPT can hold no space.
    libraries = filter(None, [launch.variable("RUBYLIB"), str(folder)])
    launch.env["RUBYLIB"] = os.pathsep.join(libraries)
    launch.env_additions["RUBYOPT"] = "-rassay_probe"
    # Spring would run the tests in a process that loaded the user's files earlier.
    launch.env["DISABLE_SPRING"] = "1"


def _select(wanted: WantedTests) -> list[str]:
    """For each test its file or folder, its line and its name, with tabs between them."""
    chosen = []
    for name in wanted.names:
        at_line = re.fullmatch(r"(.+\.rb):(\d+)", name.strip())
        test, line = at_line.groups() if at_line else (name, "")
        for path, rest in wanted._replace(names=(test,)).tests("rb"):
            rest = re.sub(r"(?<=\w)#(?=test_)", " > ", " ".join(rest.split()))
            chosen.append("\t".join(["" if path == "." else path, line, rest]))
    return chosen


def _in_bundle(root: Path, command: str) -> str:
    """With no lock file the bundle was never installed, so the system's gems may be in use."""
    is_locked = (root / "Gemfile.lock").is_file() or (root / "gems.locked").is_file()
    is_declared = (root / "Gemfile").is_file() or (root / "gems.rb").is_file()
    is_bundled = is_declared and (is_locked or not is_installed(root, command.split()[0]))
    return f"bundle exec {command}" if is_bundled else command


def _specs_use_minitest(root: Path) -> bool:
    helpers = "".join(map(file_text, root.glob("spec/*helper.rb")))
    return "minitest/autorun" in helpers and not (root / ".rspec").exists()


def _detect_rspec(root: Path) -> Check | None:
    if any(root.glob("spec/**/*_spec.rb")) and not _specs_use_minitest(root):
        return Check("rspec", _in_bundle(root, "rspec"))
    return None


def _detect_minitest(root: Path) -> Check | None:
    has_tests = any(root.glob("test/**/*_test.rb")) or any(root.glob("test/**/test_*.rb"))
    if has_tests and (root / "bin" / "rails").is_file():
        return Check("minitest", "ruby bin/rails test")
    tasks = file_text(root / "Rakefile")
    if task := re.search(r"""TestTask\.(?:new|create)(?:[( ]+[:"'](\w+))?|\bHoe\.spec""", tasks):
        if has_tests or any(root.glob("test/**/*.rb")) or _specs_use_minitest(root):
            return Check("minitest", _in_bundle(root, f"rake {task[1] or 'test'}"))
    elif has_tests:
        return Check("minitest", _in_bundle(root, f'ruby -Ilib -Itest -e "{_EVERY_TEST}"'))
    return None


RSPEC = Runner(
    "rspec",
    starts=rf"{_BUNDLED}rspec",
    printed={r"\d+ examples?, \d+ failures?": _pass_over},
    parse_id=_parse_id,
    failed_to_load=_FAILED_TO_LOAD,
    read_report=_read_report,
    in_makefile=r"\b(rspec|rake)\b",
    detect=_detect_rspec,
    attach=_attach,
    select=_select,
)
MINITEST = Runner(
    "minitest",
    # Either runner may be behind rake, and they take the same selection.
    starts=rf"{_BUNDLED}(?:rake$|(?:rake|rails) (?:test|spec)\S*|minitest)"
    r"|(?:bundle exec )?ruby .*(?:-I ?\S*test|_test\.rb|\btest_\w+\.rb)\S*",
    printed={r"\d+ runs, \d+ assertions, | +\d+\) (?:Error|Failure):$": _pass_over},
    parse_id=_parse_id,
    failed_to_load=_FAILED_TO_LOAD,
    read_report=_read_report,
    in_makefile=r"\b(rake|rails|ruby)\b",
    detect=_detect_minitest,
    attach=_attach,
    select=_select,
)
