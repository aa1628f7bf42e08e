"""The runner that docs/runners.md adds is one new file, and is guarded like any other."""

import re
import shutil
from pathlib import Path

import pytest

import assay as package
from tests.integration.ecosystems.support import recorded
from tests.support.projects import commit_all, write

# It prints what CTest really printed, less the tests that its file does not list.
CTEST = """\
#!/bin/sh
grep -v booms printed.txt | grep -e "Test project" -e "tests passed" -f CTestTestfile.cmake
"""


@pytest.fixture
def project(root, assay, tmp_path, pytestconfig):
    copy = shutil.copytree(Path(package.__file__).parent, tmp_path / "copy" / "assay")
    page = (pytestconfig.rootpath / "docs/runners.md").read_text("utf-8")
    write(copy, {"ecosystems/languages/cmake.py": re.search(r"```python\n(.*?)```", page, re.S)[1]})
    assay.env["PYTHONPATH"] = str(copy.parent)
    printed = re.sub(r"\d+ tests? failed", "0 tests failed", recorded("ctest"))
    write(root, {"ctest": CTEST, "printed.txt": printed, "CTestTestfile.cmake": "adds\nwaits\n"})
    (root / "ctest").chmod(0o755)
    return commit_all(root)


def test_it_names_every_test(project, assay):
    assert assay.json("check", "--check", "./ctest")["reason"] == "ctest: 1 passed, 1 skipped."


def test_a_removed_test_is_noticed(project, assay):
    write(project, {"CTestTestfile.cmake": "waits\n"})
    result = assay.json("verify", "--check", "./ctest")
    assert result["outcome"] == "unverified" and "adds" in result["reason"]
