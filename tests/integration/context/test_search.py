import os

import pytest

from assay.context import search as module
from assay.context.search import Match, matches_in, name_pattern
from assay.core.errors import AssayError
from tests.support.projects import commit_all, write


@pytest.fixture(autouse=True, params=["rg", "git"])
def program(request, monkeypatch):
    """There is no ripgrep to install with Assay on every system."""
    find = module.find_program
    only = lambda name, *first: find(name, *first) if name == request.param else None  # noqa: E731
    monkeypatch.setattr(module, "find_program", only)


def test_the_draft_is_searched_in_order_up_to_the_limit(root):
    write(root, {"a": "hit\n", "b": "hit on disk\n", "c": "x\r\nhit\r\nhit\r\n", "unlisted": "hit"})
    found = matches_in(root, ["c", "b", "a"], {"b": "x\rhit 2", "other": "hit"}, "h.t( 2)?$", 3)
    assert found == [Match("a", 1, "hit"), Match("b", 2, "hit 2"), Match("c", 2, "hit")]


def test_any_name_can_be_searched(root):
    names = sorted(["-", "-e", "my dir/[id].py", "d’écran à.py", ":x", "a\nb", ".hidden", "sub/a"])
    write(root, dict.fromkeys(names, "-hit\n"))
    write(commit_all(commit_all(root / "sub").parent), {".gitignore": ".hidden"})
    assert [match.path for match in matches_in(root, names, {}, "-hit", 99)] == names


def test_links_pipes_and_binaries_are_passed_over(root):
    write(root.parent, {"outside/a": "hit\n"})
    write(root, {"binary": b"hit\n\0", "long": "hit" + "x" * 100_000})
    (root / "link").symlink_to(root.parent / "outside/a")
    (root / "folder").symlink_to(root.parent / "outside")
    os.mkfifo(root / "pipe")
    files = ["binary", "link", "folder/a", "../outside/a", "pipe", "gone", "long"]
    (match,) = matches_in(root, files, {}, "hit", 9)
    assert match.path == "long"
    assert len(match.text) < 400


def test_a_name_is_not_found_inside_a_longer_one(root):
    lines = ["sum", "a.sum(1)", "x = $all;", "’sum’", "$sum", "sum$", "_sum", "sums", "x$all"]
    write(root, {"a": "\r\n".join(lines)})
    found = matches_in(root, ["a"], {}, name_pattern("sum", "$all"), 99)
    assert [match.text for match in found] == lines[:4]


def test_a_bad_pattern_is_explained(root):
    write(root, {"a": "x"})
    with pytest.raises(AssayError, match="backslash"):
        matches_in(root, ["a"], {}, "f(", 9)


def test_more_paths_than_one_command_line_holds(root):
    names = [f"{number:04}{'x' * 200}" for number in range(600)]
    write(root, dict.fromkeys(names, "hit\n"))
    assert [match.path for match in matches_in(root, names, {}, "hit", 599)] == names[:599]
