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


def without_user_namespaces():
    """What runs a command as a user who is not root, on a machine that has none."""
    user = ("--unshare-user", "--disable-userns", "--uid", "1000", "--gid", "1000")
    return (need("bwrap"), "--dev-bind", "/", "/", *user, "--")
