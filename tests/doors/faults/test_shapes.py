"""Workspaces of every shape, and paths that must not be followed."""

import os
import shutil
import sys

import pytest
from lsprotocol import types

from tests.doors.faults.stories import accept_all, git_apply, results
from tests.support.calc import CHECK, FIXED, SOURCE, TESTS, edit, finish, fix, plan, read
from tests.support.editor import Editor
from tests.support.endpoint import call
from tests.support.projects import commit_all, git, tree, write

FILES = {"calc.py": SOURCE, "test_calc.py": TESTS, "assay.toml": f'checks = "{CHECK}"\n'}


def no_git(folder):
    return write(folder, FILES)


def no_commits(folder):
    git(write(folder, FILES), "init", "-q")
    return folder


def linked_worktree(folder):
    git(commit_all(write(folder / "main", FILES)), "worktree", "add", "-q", "../linked")
    return folder / "linked"


def below_the_top(folder):
    write(folder / "packages/my lib", FILES)
    return commit_all(folder) / "packages/my lib"


def ignored_by_the_top(folder):
    commit_all(write(folder, {".gitignore": "*\n"}))
    return write(folder / "scratch", FILES)


SHAPES = [no_git, no_commits, linked_worktree, below_the_top, ignored_by_the_top]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_command_line_works_in_every_shape(root, endpoint, assay, shape):
    project = shape(root)
    (project / "deep").mkdir()
    before = tree(root)
    endpoint.script([call("list_files"), *fix()])

    result = assay.json("run", "Fix add", "--check", CHECK, cwd=project / "deep")

    assert (result["outcome"], result["evidence"]) == ("passed", "red_to_green")
    assert tree(root) == before
    git_apply(project, result["diff"])
    assert (project / "calc.py").read_text() == FIXED


async def test_each_of_many_roots_and_a_lone_file_gets_its_own_task(root, endpoint, launch):
    folders = [shape(write(root / shape.__name__, {})) for shape in SHAPES]
    lone = write(root / "lone", {"calc.py": SOURCE})
    editor = await launch(folders=folders)

    for project in [*folders, lone]:
        name = (project / "calc.py").relative_to(root).as_posix()
        editor.open(name)
        endpoint.script(fix())
        await editor.do("trust", uri=editor.uri(name))
        cases = ["calc.py::add(2, 3) == 5"] if project is lone else []
        await editor.do("start", task="Fix add", uri=editor.uri(name), cases=cases)
        await editor.status()
        task = await editor.ended()

        assert (task["root"], task["outcome"]) == (project.as_uri(), "passed")
        assert [hunk["uri"] for hunk in task["hunks"]] == [editor.uri(name)]
        await editor.accept()
        assert editor.text(name) == FIXED


async def test_one_document_has_many_spellings_and_replies_use_the_clients(
    root, endpoint, launch, monkeypatch
):
    real = write(root / "c:" / "real", {"[id].py": "one\n", "closed.py": "one\n"})
    (link := root / "c:" / "link").symlink_to(real)
    theirs = link.as_uri() + "/%5bid%5d.py"
    others = [(real / "[id].py").as_uri(), f"file://localhost{link}/[id].py"]
    spellings = {"[id].py": theirs, "closed.py": (link / "closed.py").as_uri()}
    monkeypatch.setattr(Editor, "uri", lambda _, name: spellings[name])
    editor = await launch(at=link)
    editor.open("[id].py")
    editor.type("[id].py", "one", "unsaved")
    edits = [edit("unsaved", "1", "[id].py"), edit("one", "1", "closed.py")]
    endpoint.script([read("[id].py"), read("closed.py"), plan(), *edits, finish()])

    await editor.do("start", task="Edit both", uri=others[0])
    task = await editor.ended()

    assert task["root"] == link.as_uri()
    assert [hunk["uri"] for hunk in task["hunks"]] == list(spellings.values())
    assert editor.diagnostics.keys() == {hunk["uri"] for hunk in task["hunks"]}
    for uri in others:
        document = types.TextDocumentIdentifier(uri)
        assert await editor.text_document_code_lens_async(types.CodeLensParams(document))
    await editor.accept()
    assert (editor.text("[id].py"), editor.text("closed.py")) == ("1\n", "1\n")


async def test_documents_that_are_no_files_get_no_actions_and_no_errors(launch, monkeypatch):
    monkeypatch.setattr(Editor, "uri", lambda _, name: name)
    editor = await launch()

    for uri in ("untitled:Untitled-1", "git:/a.py?%7B%7D", "term://~//1:sh", "file://", "x://["):
        editor.open(uri)
        editor.splice(uri, 0, 0, "# assay: do it\n")
        document, place = types.TextDocumentIdentifier(uri), types.Position(0, 0)
        editor.text_document_did_save(types.DidSaveTextDocumentParams(document))
        assert await editor.actions(uri) == {}
        assert await editor.text_document_hover_async(types.HoverParams(document, place)) is None
        assert not await editor.text_document_code_lens_async(types.CodeLensParams(document))
        editor.close(uri)

    assert "Save it" in await editor.refusal("start", task="Do it", uri="untitled:Untitled-1")
    assert editor.said == []


@pytest.fixture
def linked(root, endpoint):
    """A project with links that stay inside and links that leave, and a model that tries all."""
    outside = write(root.with_name(f"{root.name}-2"), {"x": "OUTSIDE\n"})
    commit_all(write(root, {"real/target.txt": "one\n", "real/other.txt": "one\n"}))
    links = {
        "link.txt": "real/target.txt",
        "alias": "real",
        "loop": "loop",
        "config": ".git/config",
    }
    for name, target in (links | {"out": outside / "x", "away": outside, "new": "../y"}).items():
        (root / name).symlink_to(target)
    names = [f"../{outside.name}/x", f"real/../../{outside.name}/x", str(outside / "x")]
    names += [str(root / "link.txt"), "out", "away/x", "away/y", "new", "loop", "C:\\x", "config"]
    names += [".git/config", ".GIT/config", "real/.git/x", "", ".", "a\0b", "x" * 300, "x/" * 3000]
    refused = [call("delete_file", path="link.txt"), call("move_file", path="link.txt", to="z")]
    refused.append(call("write_file", path="real/target.txt/x", content="x"))
    for name in names:
        refused += [read(name), call("write_file", path=name, content="x")]
        refused += [
            call("delete_file", path=name),
            call("move_file", path="real/other.txt", to=name),
        ]
    endpoint.script(
        [plan(), read("link.txt"), edit("one", "1", "link.txt"), read("alias/other.txt")],
        [edit("one", "1", "./real//other.txt"), call("list_files"), call("search", pattern=".")],
        refused,
        finish(),
    )
    before = tree(outside), tree(root / ".git")
    yield root
    assert "link.txt\nreal/other.txt\nreal/target.txt\n</" in results(endpoint.requests[2])[1]
    for made, said in zip(refused, results(endpoint.requests[3]), strict=True):
        assert "in the draft" not in said and "<untrusted_data>" not in said, made
    assert "OUTSIDE" not in endpoint.requests[3].text
    assert (tree(outside), tree(root / ".git")) == before
    assert (root / "link.txt").is_symlink()
    assert [(root / name).read_text() for name in ("link.txt", "alias/other.txt")] == ["1\n"] * 2


def test_links_are_followed_only_inside_the_root(linked, assay):
    result = assay.json("run", "Edit", "--check", "grep -x 1 link.txt", "--apply")

    assert (result["outcome"], result["applied"]) == ("passed", True)


async def test_a_buffer_opened_through_a_link_gets_its_targets_hunk(linked, launch):
    editor = await launch()
    editor.open("link.txt")

    await editor.do("start", "Edit")
    task = await editor.ended()

    assert [hunk["uri"] for hunk in task["hunks"]] == [
        editor.uri("real/other.txt"),
        editor.uri("link.txt"),
    ]
    await accept_all(editor)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow no such names")
def test_a_name_is_usable_exactly_as_it_was_listed(root, endpoint, assay, tmp_path):
    names = [os.fsdecode(b"caf\xe9/d\xe9j\xe0.txt"), "two\nlines", "\\lead", "app/[id]/page.txt"]
    commit_all(write(root, dict.fromkeys(names, "one\n")))
    copy = shutil.copytree(root, tmp_path / "copy")

    def edit_each(request):
        files, by_glob, searched = (said.split("\n") for said in results(request))
        listed = files[1:-1]
        assert by_glob[1:-1] == ["app/[id]/page.txt"]
        assert sorted(searched[1:5]) == sorted(f"{name}:1:one" for name in listed)
        return [plan(), *map(read, listed), *(edit("one", "1", n) for n in listed), finish()]

    looks = [call("list_files"), call("list_files", glob="app/[id]/*.txt")]
    endpoint.script([*looks, call("search", pattern="one")], edit_each)

    result = assay.json("run", "Edit all", "--check", "grep -x 1 caf*/* two*", "--apply")

    git_apply(copy, result["diff"])
    assert {(folder / name).read_text() for folder in (root, copy) for name in names} == {"1\n"}
    assert "caf" in assay("show").stdout
