"""The runner that docs/runners.md adds is one new file, and is guarded like any other."""

import re
import shutil
from pathlib import Path

import pytest

import assay as package
from tests.integration.ecosystems.support import recorded
from tests.support.projects import commit_all, write

# It prints what Meson really printed, less the tests that its file does not list.
MESON = """\
#!/bin/sh
grep -e "Full log" -f meson.build printed.txt
"""


@pytest.fixture
def project(root, assay, tmp_path, pytestconfig):
    copy = shutil.copytree(Path(package.__file__).parent, tmp_path / "copy" / "assay")
    page = (pytestconfig.rootpath / "docs/runners.md").read_text("utf-8")
    write(copy, {"ecosystems/languages/meson.py": re.search(r"```python\n(.*?)```", page, re.S)[1]})
    assay.env["PYTHONPATH"] = str(copy.parent)
    write(root, {"meson": MESON, "printed.txt": recorded("meson"), "meson.build": "adds\nwaits\n"})
    (root / "meson").chmod(0o755)
    return commit_all(root)


def test_it_names_every_test(project, assay):
    assert assay.json("check", "--check", "./meson")["reason"] == "meson: 1 passed, 1 skipped."


def test_a_removed_test_is_noticed(project, assay):
    write(project, {"meson.build": "waits\n"})
    result = assay.json("verify", "--check", "./meson")
    assert result["outcome"] == "unverified" and "adds" in result["reason"]
