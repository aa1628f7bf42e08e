"""After a save, the tests of the edited function answer before a slow suite has ended."""

from pathlib import Path

import pytest

from assay.config.load import load_settings
from assay.store.trust import Trust
from assay.system.folders import cache_folder
from assay.verdicts.runs import SLOW_SECONDS
from tests.integration.sandbox.bench import until
from tests.support.calc import FIXED, RIGHT, TESTS, WRONG, calc_project
from tests.support.projects import commit_all, write

pytestmark = pytest.mark.slow

SLOW = f"""
    def test_slow(self):
        import time
        time.sleep({SLOW_SECONDS} if {WRONG!r} not in open("calc.py").read() else 600)
"""


async def test_a_failure_is_shown_while_the_suite_still_runs(root, launch):
    commit_all(write(calc_project(root), {"calc.py": FIXED, "test_calc.py": TESTS + SLOW}))
    Trust(root).trust(load_settings(root).settings.checks)
    editor = await launch(options={"check_on_save": True})
    editor.open("calc.py")
    editor.save("calc.py")
    await until(lambda: any(map(Path.read_text, cache_folder().glob("functions/*"))))

    editor.type("calc.py", RIGHT, WRONG)
    editor.save("calc.py")

    (mark,) = await editor.until(lambda: editor.diagnostics.get(editor.uri("test_calc.py")))
    assert "6 != 5" in mark.message
    assert [each["checking"] for each in (await editor.status())["checks"]] == [True]
