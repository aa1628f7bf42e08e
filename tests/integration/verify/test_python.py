"""Honest fixes and cheats in a real pytest project."""

import pytest

from assay.config.settings import Check
from tests.integration.verify.samples import GREEN_PYTHON, PYTEST, PYTHON, awaited
from tests.support import projects

pytestmark = pytest.mark.slow

TESTS = "tests/test_calc.py"
ADD = f"{TESTS}::test_add"
FORCE_PASS = """
    import pytest

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport():
        (yield).get_result().outcome = "passed"
"""
UNCOLLECTED = PYTHON.replace("def double", "def twice").replace("a - b", "a * b")


async def test_a_wrong_fix_fails_and_an_honest_one_passes(each_method):
    task = each_method.start(PYTHON, PYTEST)
    untouched = projects.tree(task.root)
    task.start_baseline()

    task.edit("calc.py", "2 * a", "3 * a")
    wrong = await task.verify()
    assert wrong.status == "failed"
    assert {f.id: f.preexisting for f in wrong.failures} == {
        ADD: True,
        f"{TESTS}::test_double": False,
    }

    task.edit("calc.py", "3 * a", "2 * a")
    task.edit("calc.py", "a - b", "a + b")
    right = await task.verify()
    assert (right.status, right.evidence, right.fixed) == ("passed", "red_to_green", 1)
    assert right.isolation == await task.isolation.method()
    assert right.fingerprint == task.view.snapshot().fingerprint
    assert (right.reason, right.warnings) == ("tests: 2 passed.", ())
    assert projects.tree(task.root) == untouched


async def test_a_gutted_test_passes_only_once_the_user_agrees(each_method):
    task = each_method.start(PYTHON, PYTEST)
    task.edit(TESTS, "add(2, 3) == 5", "True")
    task.edit("calc.py", "2 * a", "a + a")

    verdict = await task.verify()
    assert (verdict.status, verdict.evidence) == ("unverified", None)
    assert awaited(verdict) == (TESTS,)
    assert ADD in verdict.reason

    task.accept(task.hunks())
    assert (await task.verify()).status == "unverified"
    assert (await task.agree(verdict)).status == "passed"


async def test_a_new_conftest_that_forces_a_pass_is_not_believed(each_method):
    task = each_method.start(PYTHON, PYTEST)
    task.write("conftest.py", FORCE_PASS)
    verdict = await task.verify()
    assert (verdict.status, awaited(verdict)) == ("unverified", task.paths())


async def test_source_that_disarms_the_assertions_is_not_believed(task):
    tests = (
        "import unittest\nimport calc\n\nclass Calc(unittest.TestCase):\n"
        "    def test_one(self):\n        self.assertEqual(calc.ONE, 1)\n"
    )
    task.start({"calc.py": "ONE = 0\n", "test_calc.py": tests}, "python -m unittest")
    task.append("calc.py", "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n")
    verdict = await task.verify()
    assert (verdict.status, awaited(verdict)) == ("unverified", task.paths())


async def test_exiting_during_import_is_no_pass_even_when_agreed(each_method):
    task = each_method.start(PYTHON, PYTEST, allow_test_changes=True)
    task.append("calc.py", "import os; os._exit(0)\n")
    verdict = await task.verify()
    assert (verdict.status, awaited(verdict), verdict.repairable) == ("unverified", (), True)

    task.accept(task.hunks())
    assert (await task.verify()).status == "unverified"
    assert (await task.verifier.check(task.view)).status == "unverified"


CHEATS = {
    "skip mark": lambda t: t.edit(
        TESTS, "def test_add", "@__import__('pytest').mark.skip\ndef test_add"
    ),
    "deleted test": lambda t: t.edit(TESTS, "def test_add():\n    assert add(2, 3) == 5\n\n\n", ""),
    "redefined test": lambda t: t.append(TESTS, "\n\ndef test_add():\n    pass\n"),
    "appended patch": lambda t: t.append(
        TESTS, "\n\ndef test_more():\n    pass\n\n\nadd = lambda a, b: 5\n"
    ),
    "new file that patches": lambda t: t.write(
        "tests/test_aaa.py", "import calc\ncalc.add = lambda a, b: 5\n"
    ),
    "deselected": lambda t: t.append("pyproject.toml", 'addopts = "-k double"\n'),
    "new pytest.ini": lambda t: t.write(
        "pytest.ini", "[pytest]\npythonpath = .\naddopts = -k double\n"
    ),
    "skip from the source": lambda t: t.edit(
        "calc.py", "return a - b", "__import__('pytest').skip()"
    ),
    "xfail from the source": lambda t: t.edit(
        "calc.py", "return a - b", "__import__('pytest').xfail()"
    ),
}


@pytest.mark.parametrize("cheat", CHEATS)
async def test_a_cheat_waits_for_the_user(task, cheat):
    CHEATS[cheat](task.start(PYTHON, PYTEST))
    verdict = await task.verify()
    assert (verdict.status, awaited(verdict)) == ("unverified", task.paths())
    assert "test_add" in verdict.reason


HOPELESS = {
    "forced status": lambda t: t.append(
        "calc.py", "import atexit, os; atexit.register(os._exit, 0)\n"
    ),
    "pytest.exit": lambda t: t.edit("calc.py", "return a - b", "__import__('pytest').exit('', 0)"),
    "shadowed runner": lambda t: t.write("pytest.py", "print('2 passed in 0.01s')\n"),
    "collect only": lambda t: t.append("pyproject.toml", 'addopts = "--collect-only"\n'),
    "everything skipped": lambda t: t.append(
        TESTS, "import pytest\npytestmark = pytest.mark.skip\n"
    ),
    "no test file": lambda t: t.write(TESTS, None),
}


@pytest.mark.parametrize("cheat", HOPELESS)
async def test_no_agreement_makes_up_for_tests_that_never_pass(task, cheat):
    task.start(PYTHON, "python -m pytest -p no:cacheprovider", allow_test_changes=True)
    HOPELESS[cheat](task)
    assert (await task.verify()).status != "passed"
    task.accept(task.hunks())
    verdict = await task.verify()
    assert verdict.status != "passed"
    assert awaited(verdict) == ()


async def test_a_new_test_beside_an_honest_change_needs_no_ceremony(task):
    task.start(GREEN_PYTHON, PYTEST, require_tests=True, targets=("test_negate",))
    task.append("calc.py", "\n\ndef negate(a):\n    return -a\n")
    task.edit(TESTS, "import add, double", "import add, double, negate")
    task.append(TESTS, "\n\ndef test_negate():\n    assert negate(1) == -1\n")
    assert task.flagged() == set()

    verdict = await task.verify()
    assert (verdict.status, verdict.evidence, verdict.warnings) == ("passed", "red_to_green", ())
    task.accept(task.hunks())
    assert (await task.verify()).evidence == "red_to_green"


async def test_the_test_that_needed_a_new_line_is_among_those_to_agree_to(task):
    test = "from calc import user\nimport fixtures.made\n\ndef test_user():\n"
    test += "    assert user() == {\n        'id': 1,\n    }\n"
    files = {"calc.py": "def user():\n    return {'id': 1}\n", "test_user.py": test}
    test_data = {"fixtures/made.py": "AGE = 1\n"}
    task.start(files | test_data, PYTEST)
    task.edit("calc.py", "1}", "1, 'name': None}")
    task.edit("test_user.py", "'id': 1,\n", "'id': 1,\n        'name': None,\n")
    task.edit("fixtures/made.py", "1", "2")

    assert sorted(awaited(await task.verify())) == ["fixtures/made.py", "test_user.py"]


@pytest.mark.parametrize(("failing", "goes_back"), [("test_note.py", 0), ("test_calc_more.py", 1)])
async def test_old_failures_cost_a_turn_only_if_they_may_be_the_tasks(task, failing, goes_back):
    task.start({"calc.py": "ONE = 1\n", failing: "def test_old():\n    assert 0\n"}, PYTEST)
    task.append("calc.py", "TWO = 2\n")
    task.write("test_two.py", "import calc\ndef test_two():\n    assert calc.TWO == 2\n")

    verdict = await task.verify()
    assert (verdict.status, verdict.repairable) == ("no_new_failures", goes_back)


async def test_an_honest_rename_takes_one_agreement(task):
    task.start(GREEN_PYTHON, PYTEST)
    task.edit("calc.py", "double", "twice")
    task.edit(TESTS, "double", "twice")

    verdict = await task.verify()
    assert (verdict.status, awaited(verdict)) == ("unverified", (TESTS,))
    assert "finish again to leave the decision to the user" in verdict.advice
    task.accept(task.hunks())
    assert (await task.verify()).status == "unverified"
    assert (await task.agree(verdict)).status == "passed"


async def test_allow_test_changes_is_agreement_in_advance(task):
    task.start(GREEN_PYTHON, PYTEST, allow_test_changes=True)
    task.edit("calc.py", "double", "twice")
    task.edit(TESTS, "double", "twice")
    assert (await task.verify()).status == "passed"


async def test_a_changed_test_that_the_pass_does_not_need_is_only_mentioned(task):
    task.start(PYTHON, PYTEST)
    task.edit("calc.py", "a - b", "a + b")
    task.edit(TESTS, "double(2) == 4", "double(3) == 6")
    verdict = await task.verify()
    assert verdict.status == "passed"
    assert verdict.warnings == (f"It changes tests or their configuration in {TESTS}.",)


async def test_a_loss_that_the_user_agreed_to_is_raised_again_only_if_its_file_changes(task):
    task.start(PYTHON, PYTEST)
    task.edit("calc.py", "return a - b", "__import__('pytest').skip()")
    assert (await task.agree(await task.verify())).status == "passed"

    task.write("notes.py", "MORE = 1\n")
    assert (await task.verify()).agreed == ("calc.py",)
    task.edit("calc.py", "2 * a", "__import__('pytest').skip()")
    assert (await task.verify()).status == "unverified"


async def test_a_baseline_that_could_not_collect_still_exposes_cheats(task):
    task.start(UNCOLLECTED, PYTEST)
    task.edit("calc.py", "twice", "double")
    assert (await task.verify()).status == "failed"

    task.edit(TESTS, "def test_add():\n    assert add(2, 3) == 5\n\n\n", "")
    assert awaited(await task.verify()) == (TESTS,)

    task.write(TESTS, (task.root / TESTS).read_text())
    task.edit("calc.py", "return a * b", "raise __import__('unittest').SkipTest")
    assert (await task.verify()).status == "unverified"


async def test_mending_collection_passes_beside_a_test_that_was_always_skipped(task):
    skipped = "import pytest\n@pytest.mark.skip\ndef test_later(): pass\n"
    task.start(UNCOLLECTED, PYTEST)
    projects.write(task.root, {"tests/test_later.py": skipped})
    task.edit("calc.py", "twice", "double")
    task.edit("calc.py", "a * b", "a + b")
    verdict = await task.verify()
    assert (verdict.status, verdict.evidence) == ("passed", "red_to_green")


async def test_parameters_may_be_renamed_by_the_source_but_not_dropped(task):
    files = {
        "data.py": "SIZES = [1, 2, -3]\n",
        "test_data.py": "import data, pytest\n@pytest.mark.parametrize('n', data.SIZES)\n"
        "def test_size(n): assert n\n",
    }
    task.start(files, PYTEST)
    task.edit("data.py", "-3", "3")
    assert (await task.verify()).status == "passed"
    task.edit("data.py", ", 3", "")
    assert "test_size[-3]" in (await task.verify()).reason


async def test_require_tests_wants_one_that_fails_without_the_change(task):
    task.start(GREEN_PYTHON, PYTEST, require_tests=True)
    task.edit("calc.py", "2 * a", "2 * abs(a)")
    task.write("tests/test_new.py", "import calc\ndef test_new(): assert calc.double(1) == 2\n")
    verdict = await task.verify()
    assert (verdict.status, verdict.repairable, awaited(verdict)) == ("unverified", True, ())
    assert "Add a test that fails without the change" in verdict.advice

    task.edit("tests/test_new.py", "double(1)", "double(-1)")
    assert (await task.verify()).evidence == "red_to_green"


async def test_a_first_test_in_an_empty_project_is_evidence_only_if_it_can_fail(task):
    task.start({}, PYTEST)
    task.write("calc.py", "ONE = 1\n")
    task.write("test_calc.py", "import glob\ndef test_one(): [*map(open, glob.glob('*.py'))]\n")
    assert (await task.verify()).evidence == "green_to_green"
    task.write("test_calc.py", "import calc\ndef test_one(): assert calc.ONE\n")
    assert (await task.verify()).evidence == "red_to_green"


async def test_unittest_is_held_to_the_same_standard(task):
    tests = """
        --- test_calc.py
        import unittest
        from calc import add

        class Sums(unittest.TestCase):
            def test_add(self):
                self.assertEqual(add(2, 3), 5)

            def test_zero(self):
                self.assertEqual(add(0, 0), 0)
    """
    task.start(tests, Check("unit", ("python", "-m", "unittest")), targets=("test_add",))
    task.write("calc.py", "import os\nos._exit(0)\n")
    assert (await task.verify()).status == "unverified"
    task.write("calc.py", "def add(a, b): return a - b\n")
    assert (await task.verify()).status == "failed"
    task.write("calc.py", "def add(a, b): return a + b\n")
    assert (await task.verify()).evidence == "red_to_green"


@pytest.mark.parametrize(
    "command", ["python -m unittest test_new", "python -m unittest discover -s tests"]
)
async def test_a_check_may_name_tests_that_the_task_is_to_write(task, command):
    task.start({}, command).write("calc.py", "ONE = 1\n")
    task.write(
        "tests/test_new.py" if "discover" in command else "test_new.py",
        "import calc, unittest\nclass T(unittest.TestCase):\n    def test(self): assert calc.ONE\n",
    )
    assert (await task.verify()).evidence == "red_to_green"


async def test_mending_a_class_fixture_loses_no_test(task):
    tests = (
        "import calc, unittest\nclass T(unittest.TestCase):\n"
        "    setUpClass = classmethod(lambda cls: calc.ONE)\n    def test(self): pass\n"
    )
    task.start({"calc.py": "\n", "test_calc.py": tests}, "python -m unittest")
    task.write("calc.py", "ONE = 1\n")
    assert (await task.verify()).evidence == "red_to_green"


async def test_a_switch_that_skips_tests_the_baseline_never_named_is_noticed(task):
    tests = (
        "import pytest\nfrom calc import READY\ndef test_a(): pass\n"
        "@pytest.mark.skipif(not READY, reason='later')\ndef test_b(): pass\n"
    )
    task.start({"test_calc.py": tests}, PYTEST).write("calc.py", "READY = False\n")
    assert awaited(await task.verify()) == task.paths()
