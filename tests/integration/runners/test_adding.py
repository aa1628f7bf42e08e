"""The runner that docs/runners.md adds, on what CTest really printed."""

import re

import pytest

from assay.runners.adapters import RUNNERS
from tests.integration.runners.support import places, read, recorded


@pytest.fixture(autouse=True)
def example(pytestconfig):
    page, module = (pytestconfig.rootpath / "docs/runners.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], module)
    RUNNERS.append(module["RUNNER"])
    yield
    RUNNERS.remove(module["RUNNER"])


def test_it_names_every_test(root):
    results = read(root, recorded("ctest"))
    assert results.tests == {"adds": "passed", "booms": "failed", "waits": "skipped"}
    assert (list(places(results)), results.unfinished) == (["booms"], False)


def test_a_report_that_breaks_off_is_unfinished(root):
    assert read(root, recorded("ctest").partition("2/3")[0], exit_code=0).unfinished
