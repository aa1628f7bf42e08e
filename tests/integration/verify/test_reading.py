"""A pass needs a check that read the changed code."""

import os

import pytest

from assay.config.settings import Check
from assay.sandbox import execution
from assay.sandbox.reads import Reads, by_access_time
from tests.integration.verify.samples import PYTEST
from tests.support import calc, programs, projects

FILES = {"calc.py": calc.FIXED, "test_calc.py": calc.TESTS, "speed.c": "int x;\n", "README.md": ""}
UNITTEST = "python -m unittest"
RUFF = "python -m ruff check --isolated --no-cache --select F ."


async def test_code_that_no_check_builds_is_unverified(each_method):
    task = each_method.start(FILES, UNITTEST)
    task.append("speed.c", "this is not C\n")
    task.append("test_calc.py", "\n    def test_more(self):\n        pass\n")

    verdict = await task.verify()
    assert (verdict.status, verdict.unread) == ("unverified", ("speed.c",))
    assert verdict.reason.startswith("No check read speed.c")

    task.append("calc.py", "ZERO = 0\n")
    verdict = await task.verify()
    assert (verdict.status, verdict.unread) == ("passed", ("speed.c",))
    assert "No test or build read the change to speed.c." in verdict.warnings


async def test_prose_and_comments_need_no_reader(task):
    task.start(FILES, UNITTEST).append("README.md", "Words.\n")
    task.append("speed.c", "// A comment.\n")

    verdict = await task.verify()
    assert (verdict.status, verdict.unread) == ("passed", ())


async def test_an_accepted_change_is_watched_too(each_method):
    task = each_method.start(FILES, UNITTEST)
    task.append("calc.py", "ZERO = 0\n")
    task.append("speed.c", "int y;\n")
    task.accept(task.hunks())

    assert (await task.verify()).unread == ("speed.c",)


@pytest.mark.parametrize(
    "checks",
    [[Check("ruff", RUFF), UNITTEST], [f"{RUFF} && {UNITTEST}"], [f"{PYTEST} && {RUFF}"]],
    ids=["apart", "before", "after"],
)
async def test_a_linter_does_not_stand_in_for_the_tests(task, checks):
    task.start(FILES, *checks).write("extra.py", "ONE = 1\n")

    verdict = await task.verify()
    assert verdict.status == "unverified"
    assert verdict.reason.startswith("Only a linter read extra.py")

    task.edit("calc.py", "def add", "from extra import ONE as ONE\n\n\ndef add")
    task.append("calc.py", "TWO = 2 * ONE\n")
    verdict = await task.verify()
    assert (verdict.status, verdict.unread) == ("passed", ())


async def test_a_linter_is_enough_for_fixing_what_it_finds(task):
    task.start(FILES | {"extra.py": "import os\n"}, Check("ruff", RUFF), UNITTEST)
    task.write("extra.py", "ONE = 1\n")

    assert (await task.verify()).status == "passed"


@pytest.mark.parametrize(("path", "status"), [("calc.py", "passed"), ("speed.c", "unverified")])
async def test_where_no_watch_works_a_run_on_broken_code_tells(task, monkeypatch, path, status):
    monkeypatch.setattr(execution, "watch_reads", lambda *_: Reads)
    task.start(FILES, UNITTEST).append(path, "ZERO = 0;\n")

    assert (await task.verify()).status == status


@pytest.mark.parametrize(("path", "status"), [("calc.py", "passed"), ("speed.c", "unverified")])
async def test_a_program_that_opens_every_file_is_no_reader(each_method, path, status):
    scans = "import glob\nSIZES = [len(open(name).read()) for name in glob.glob('*.*')]\n"
    task = each_method.start(FILES | {"test_scan.py": scans}, UNITTEST)
    task.append(path, "ZERO = 0;\n")

    assert (await task.verify()).status == status


@pytest.mark.slow
async def test_jest_reads_a_file_only_if_a_test_loads_it(task):
    programs.need("jest")
    test = "test('a', () => { require('./used') });\n"
    task.start({"package.json": "{}", "a.test.js": test, "used.js": "", "dead.js": ""}, "jest -i")
    task.append("dead.js", "exports.a = 1;\n")
    assert (await task.verify()).reason.startswith("No check read dead.js")

    task.append("used.js", "exports.b = 1;\n")
    verdict = await task.verify()
    assert (verdict.status, verdict.unread) == ("passed", ("dead.js",))


def test_access_times_show_a_read(tmp_path):
    projects.write(tmp_path, {"a.py": "a", "b.py": "b"})
    reads = by_access_time({tmp_path / name: name for name in ("a.py", "b.py")})
    (tmp_path / "a.py").read_bytes()
    if not (tmp_path / "a.py").stat().st_atime_ns:
        pytest.skip("This disk keeps no access times.")

    assert reads().opened == {"a.py"}


async def test_a_package_that_node_loads_from_the_main_checkout_is_no_pass(task):
    package = {"packages/lib/package.json": '{"name": "lib"}', "packages/lib/index.js": ""}
    main = projects.write(task.root.parent, package)
    (main / "node_modules").mkdir()
    os.symlink("../packages/lib", main / "node_modules" / "lib")  # noqa: PTH211
    task.start(package, "cat packages/lib/index.js").write("packages/lib/index.js", "broken(")

    verdict = await task.verify()
    assert verdict.status == "unverified"
    assert f"Node loads lib from {main / 'packages' / 'lib'}" in verdict.reason
