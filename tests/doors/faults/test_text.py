"""File names, task text and model text stay text wherever they are shown or passed."""

import re

import pytest
from lsprotocol import types
from markdown_it import MarkdownIt

from tests.doors.faults.stories import accept_all, trusted
from tests.support.calc import edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.projects import commit_all, git, tree, write

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b2J\u202e\r"
MARKUP = "![i](x.png) <img src=x> [run](command:x) ``` `c` [bold]b[/oops] {0} %s a\\_b"
SHELL = "$(touch ran) `touch ran` '; touch ran; ' \"; touch ran; \""
TEXT = f"--help {ESCAPES} {MARKUP} {SHELL}"
NAME = f"-o {ESCAPES} ![i](x) {SHELL}\n# x.py"
ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def project(root, endpoint):
    write(root, {NAME: "x = 1\n", "say.py": f"print({TEXT!r})\nraise SystemExit(1)\n"})
    trusted(root, "python say.py")
    new = f"x = 2\n```\n{TEXT}\n````\n{MARKUP}"
    looks = [read(NAME), call("search", pattern="--pre=touch ran", glob=NAME)]
    endpoint.script([*looks, plan(TEXT), edit("x = 1", new, NAME), finish(TEXT)], finish(TEXT))
    yield commit_all(root)
    assert not [name for name in tree(root.parent) if name.rpartition("/")[2] == "ran"]


def test_nothing_acts_on_a_terminal_or_in_git(project, assay):
    runs = [assay("run", f"--criteria={TEXT}", "--", TEXT), assay("show"), assay("tasks")]
    runs += [assay("show", "--json"), assay("check")]
    task = runs[2].stdout.split()[0]
    runs += [assay("commit", task, "--branch=--orphan"), assay("commit", task), assay("undo", task)]

    assert [done.returncode for done in runs] == [1, 0, 0, 0, 1, 2, 0, 0]
    assert [ACTIVE.findall(done.stdout + done.stderr) for done in runs] == [[]] * len(runs)
    assert MARKUP in runs[0].stdout and "\\x1b[2J" in runs[0].stdout
    subject = git(project, "log", "-1", "--format=%s")
    assert subject.startswith("--help \\x1b") and not ACTIVE.search(subject)
    assert git(project, "show", "--name-only", "--format=", "-z") == f"{NAME}\0"


def is_inert(markdown):
    html = MarkdownIt().render(markdown)
    return not ACTIVE.search(markdown) and not re.search("<(img|a) ", html)


async def test_nothing_acts_in_an_editor(project, launch):
    editor = await launch(options={"approval": "plan"})
    editor.open(NAME)
    await editor.do("start", TEXT)
    (question,) = await editor.until(lambda: editor.state["questions"])
    views = [(await editor.do("show", what="question"))["text"]]
    await editor.do("answer", question=question["id"], approve=True)
    task = await editor.ended()

    place = types.HoverParams(types.TextDocumentIdentifier(editor.uri(NAME)), types.Position(0, 0))
    views.append((await editor.text_document_hover_async(place)).contents.value)
    views += [(await editor.do("show", what=what))["text"] for what in ("plan", "report")]
    assert [view for view in views if not is_inert(view)] == []
    assert MARKUP in task["plan"][0]["text"]

    lines = [*await editor.actions(NAME), *editor.said, *(m.message for m in editor.log_messages)]
    lines += [each.message for each in editor.diagnostics[editor.uri(NAME)]]
    lines += [(await editor.do("show", what=what))["text"] for what in ("diff", "output")]
    assert ACTIVE.findall("".join(lines)) == []
    await accept_all(editor)
    assert MARKUP in (project / NAME).read_text("utf-8")
