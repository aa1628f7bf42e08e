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


def test_a_file_taken_out_of_git_and_ignored_is_missing_from_the_commit(cart, assay):
    git(cart, "rm", "--cached", "cart.py")
    git(write(cart, {".gitignore": "__pycache__/\ncart.py\n"}), "add", ".gitignore")

    assert assay.json("verify", "--staged")["outcome"] == "failed"


def test_a_new_module_in_an_ignored_folder_is_named(cart, assay):
    commit_all(write(cart, {".gitignore": "__pycache__/\nlib/\n"}))
    write(cart, {"lib/rules.py": CART, "cart.py": "from lib.rules import *\n"})
    git(cart, "add", "cart.py")

    assert "lib/rules.py" in assay("verify", "--staged").stdout


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_with_autocrlf_the_base_has_the_disks_line_endings(cart, assay, ending):
    git(cart, "config", "core.autocrlf", "true")
    write(cart, {"cart.py": f"{CART}# more\n".replace("\n", ending).encode()})

    lines = assay.json("verify")["diff"].splitlines()

    assert [line for line in lines if line[:1] in "+-"][2:] == ["+# more"]


def test_a_stray_file_in_a_submodule_does_not_stop_a_commit(cart, assay):
    inner = write(cart / "vendor", {"a.txt": "a\n"})
    git(inner, "init")
    git(inner, "add", ".")
    git(inner, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Start")
    commit_all(cart)
    write(cart, {"vendor/stray.txt": "", "cart.py": DISCOUNTED})
    git(cart, "add", "cart.py")
    assert assay.json("verify", "--staged")["outcome"] == "passed"

    write(cart, {"vendor/a.txt": "edited\n"})
    assert assay.json("verify", "--staged")["outcome"] == "unverified"


def test_a_huge_file_is_named_and_a_rename_is_a_move(cart, assay):
    commit_all(write(cart, {"old.txt": "notes\n"}))
    (cart / "old.txt").rename(cart / "new.txt")
    write(cart, {"huge.bin": bytes(11 * 2**20)})

    result = assay.json("verify")

    assert "rename from old.txt\nrename to new.txt\n" in result["diff"]
    assert any("huge.bin" in warning for warning in result["warnings"])


def test_only_changed_lfs_files_are_hashed(cart, assay, tmp_path):
    log = tmp_path / "hashed"
    git(cart, "config", "filter.lfs.clean", f"echo %f >> '{log.as_posix()}'; cat")
    write(cart, {".gitattributes": "*.dat filter=lfs\n", "same.dat": "a\n", "edited.dat": "a\n"})
    for name in ("same.dat", "edited.dat"):
        os.utime(cart / name, (10**9, 10**9))
    commit_all(cart)
    write(cart, {"edited.dat": "b\n"})
    log.write_text("")

    assert "edited.dat" in assay.json("verify")["diff"]
    assert "same.dat" not in log.read_text()
