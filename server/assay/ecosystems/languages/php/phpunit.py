"""PHPUnit. PHP runs a probe before it, which adds the options for a report and a selection."""

import os
import re
from pathlib import Path

from assay.config.settings import Check
from assay.core.ids import TestId
from assay.ecosystems.base.lines import Lines
from assay.ecosystems.base.results import TestStatus
from assay.ecosystems.base.runner import Runner, RunnerLaunch, WantedTests
from assay.ecosystems.base.tally import Tally
from assay.ecosystems.base.xml_report import Case, cases
from assay.sandbox.files import setting

_CONFIGURATIONS = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
_FRAME = re.compile(r"(?m)^((?:[A-Za-z]:)?[^:\n]{1,500}\.phpt?):(\d{1,9})$")
_FATAL = r"(?:PHP )?(?:Fatal|Parse) error: +(.+?) in (.+?\.php)(?: on line |:)(\d{1,9})"
_VENDOR = re.compile(r"[/\\]vendor[/\\]")
_DATA_SET = re.compile(r" with data set .*| #\d+$", re.DOTALL)


def _parse_id(text: str) -> TestId:
    family = _DATA_SET.sub("", text)
    return TestId(text, tuple(re.split(r"\\|::", family)), text[len(family) :])


def _read_report(file: Path, tally: Tally) -> bool:
    for case in cases(file.read_bytes()):
        owner = case.get("class") or case.suites[-1].partition("::")[0]
        name = tally.distinct("::".join(filter(None, [owner, case.get("name")])))
        # PHPUnit 9 reports a risky test as an error, though it passes.
        if case.status is not TestStatus.FAILED or "RiskyTest" in case.kind:
            is_skipped = case.status is TestStatus.SKIPPED
            tally.test(name, TestStatus.SKIPPED if is_skipped else TestStatus.PASSED)
        else:
            _fail(name, case, tally)
    return True


def _fail(name: str, case: Case, tally: Tally) -> None:
    # The first line repeats the test's name.
    account = case.account.partition("\n")[2] or case.account
    frames = [*_FRAME.findall(account), (case.get("file"), case.line or 0)]
    place = tally.places.first(f for f in frames if not _VENDOR.search(f[0]))
    tally.failed_test(name, _FRAME.sub("", account), place, f"{account}\n{case.output}")


def _read_printed(lines: Lines, tally: Tally) -> None:
    """The report has it all, except for an error that ends PHP."""
    for line in lines:
        if re.match(r"OK \(|Tests: \d+, |No tests executed", line):
            return
        if (found := re.match(_FATAL, line)) and tally.unfinished and not _VENDOR.search(found[2]):
            path = tally.places.path(found[2])
            tally.finding(path, int(found[3]), found[1], found[0].removeprefix("PHP "))
        if "phpunit" not in tally.reported:
            return


def _detect(root: Path) -> Check | None:
    manifest = root / "composer.json"
    is_required = setting(manifest, "require-dev", "phpunit/phpunit")
    is_configured = any((root / name).is_file() for name in _CONFIGURATIONS)
    folder = next((name for name in ("tests", "test", "Tests") if (root / name).is_dir()), None)
    if not (is_configured or (is_required and folder)):
        return None
    programs = setting(manifest, "config", "bin-dir") or "vendor/bin"
    own = [f"{programs}/pest", f"{programs}/phpunit", "bin/phpunit", f"{programs}/simple-phpunit"]
    program = next((f"php {path}" for path in own if (root / path).is_file()), None)
    awaits_install = is_required and not (root / "vendor").is_dir()
    program = program or (f"{programs}/phpunit" if awaits_install else "phpunit")
    return Check("phpunit", program if is_configured else f"{program} {folder}")


def _select(wanted: WantedTests) -> list[str]:
    """A file stands for the class of its name."""
    patterns = []
    for path, rest in wanted.tests("php"):
        files = [Path(path)] if path.endswith(".php") else []
        files += (wanted.root / path).rglob("*Test.php") if path else ()
        names = ["::".join(filter(None, [file.stem, rest])) for file in files] if path else [rest]
        patterns += [re.escape(re.sub(r"(?<!set) #\d+$", "", name)) for name in names]
    pattern = "|".join(patterns).replace("/", r"\/")
    taken = any(word.startswith("--filter") for word in wanted.call.words)
    return [rf"/(?:^|\\|::)(?:{pattern})(?:$|::|\\| )/"] if patterns and not taken else []


def _attach(launch: RunnerLaunch) -> None:
    if not launch.may_start(r"php\S*|composer", "composer.json", *_CONFIGURATIONS):
        return
    folder = launch.scratch / "php"
    folder.mkdir()
    probe = folder / "probe.php"
    probe.write_bytes(Path(__file__).with_name(probe.name).read_bytes())
    (folder / "assay.ini").write_text(f'auto_prepend_file="{probe.as_posix()}"\n', "utf-8")
    (folder / "filter").write_text("".join(launch.selection.get("phpunit", ())), "utf-8")
    if launch.check.junit:
        (folder / "has-report").touch()
    # An empty entry stands for PHP's own folder of settings.
    launch.env["PHP_INI_SCAN_DIR"] = f"{launch.variable('PHP_INI_SCAN_DIR')}{os.pathsep}{folder}"


RUNNER = Runner(
    "phpunit",
    starts=r"(?:php\S* (?:.* )?\S*)?(?:phpunit(?:\.phar)?|artisan test)"
    r"|composer (?:run(?:-script)? |exec )?(?:test|phpunit)\S*",
    printed={r"PHPUnit \d.* by Sebastian|(?:PHP )?(?:Fatal|Parse) error: ": _read_printed},
    parse_id=_parse_id,
    read_report=_read_report,
    in_makefile=r"\b(phpunit|composer|artisan)\b",
    detect=_detect,
    attach=_attach,
    select=_select,
)
