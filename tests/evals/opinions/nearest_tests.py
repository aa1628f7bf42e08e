"""A pytest plugin that keeps a case's check cheap. It runs under the project's own Python.

The check is the first tests of the files nearest to the patch, and all of any test file that was
not there, or not as it is now, when the case was made.
"""

import json
import os
import zlib
from collections import Counter
from pathlib import Path

FIRST = 3


def pytest_configure(config):
    setting = json.loads(Path(os.environ["NEAREST_TESTS"]).read_text())
    config.nearest_tests = {Path.cwd() / path for path in setting["nearest"]}
    config.known_tests = set(setting["known"])


def _is_known(path, config):
    return zlib.crc32(path.read_bytes()) in config.known_tests


def pytest_ignore_collect(collection_path, config):
    path = collection_path
    if not path.match("test_*.py") or path in config.nearest_tests:
        return None
    return _is_known(path, config) or None


def pytest_collection_modifyitems(config, items):
    seen, kept = Counter(), []
    for item in items:
        seen[item.path] += 1
        if seen[item.path] <= FIRST or not _is_known(item.path, config):
            kept.append(item)
    items[:] = kept
