"""`assay verify` where git's trees and the disk differ in less obvious ways."""

import os
import py_compile

import pytest

from tests.doors.verify.conftest import CART, DISCOUNTED
from tests.support.projects import commit_all, git, write


@pytest.mark.parametrize("mode", ["TIMESTAMP", "UNCHECKED_HASH"])
def test_a_changed_file_is_never_taken_for_already_built(cart, assay, mode):
    source = cart / "cart.py"
    py_compile.compile(str(source), invalidation_mode=py_compile.PycInvalidationMode[mode])
    was = source.stat()
    write(cart, {"cart.py": CART.replace("sum(", "max(")})
    os.utime(source, ns=(was.st_atime_ns, was.st_mtime_ns))

    assert assay.json("verify")["outcome"] == "failed"
