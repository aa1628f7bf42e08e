import re
from pathlib import Path

import pytest

from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.support.projects import commit_all, write

MANUAL = (Path(__file__).parents[3] / "docs" / "services.md").read_text("utf-8")


def recipe(heading):
    return re.search(rf"## {heading}\n.*?```toml\n(.*?)```", MANUAL, re.S)[1]


def changed_files(diff):
    return sorted(re.findall(r"(?m)^\+\+\+ b/(\S+)", diff))


def project(root, settings, files):
    commit_all(write(root, {"assay.toml": settings, ".gitignore": "__pycache__\n", **files}))
    Trust(root).trust(load_settings(root).settings.checks)


def pytest_itemcollected(item):
    """Every test in this folder is slow."""
    item.add_marker(pytest.mark.slow)
