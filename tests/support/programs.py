"""Real programs that some tests drive."""

import os
import shutil

import pytest


def missing(what):
    """Skip for want of `what`, except in CI, where nothing may be skipped."""
    if os.environ.get("ASSAY_TEST_EVERYTHING"):
        pytest.fail(f"{what} is not installed, and ASSAY_TEST_EVERYTHING is set")
    pytest.skip(f"{what} is not installed")


def need(program):
    """The path of `program`."""
    return shutil.which(program) or missing(program)
