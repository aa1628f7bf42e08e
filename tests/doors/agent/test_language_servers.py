"""Real language servers on the draft, and made-up ones that fail."""

import os
import sys
import threading
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import psutil
import pytest

import assay as api
from assay.agent import edit_errors
from assay.agent.tools import symbol
from assay.language_servers import session
from assay.language_servers.answers import Problem, caused, edited, only_renames
from assay.language_servers.documents import Documents
from assay.language_servers.watch import Watch
from tests.integration.sandbox.bench import until
from tests.support.calc import finish, fix, plan
from tests.support.endpoint import call
from tests.support.programs import missing, need
from tests.support.projects import commit_all, write
from tests.support.scripted import Scripted

PLAN = {"steps": [{"text": "Change it", "done": False}]}
SECRET = "made-up-Zx81Qp07Lm44"


class Language(NamedTuple):
    """`library` defines total, and has an old error. `user` calls it on line 3."""

    server: str
    library: str
    user: str
    files: dict
    signature: tuple[str, str]


PYTHON = {
    "lib.py": "def total(a: int) -> int:\n    return a\n\n\nold: int = 'old'\n",
    "use.py": "\ufefffrom lib import total\r\n\r\nprint('😀', total(1))\r\n".encode(),
    "other.py": "def f(total: int) -> int:\n    return total\n",
}
TYPESCRIPT = {
    "tsconfig.json": "{}",
    "lib.ts": "export function total(a: number) {\n  return a;\n}\nconst old: number = 'old';\n",
    "use.ts": "import { total } from './lib';\n\nconsole.log('😀', total(1));\n",
    "other.ts": "export const f = (total: number) => total;\n",
}
GO = {
    "go.mod": "module example.com/sums\n\ngo 1.21\n",
    "lib.go": "package sums\n\nfunc total(a int) int {\n\treturn a\n}\n",
    "use.go": 'package sums\n\nvar _, _ = "😀", total(1)\n',
    "other.go": "package sums\n\nfunc f(total int) int { return total }\n",
}
LANGUAGES = [
    Language("ty", "lib.py", "use.py", PYTHON, ("a: int", "a: int, b: int")),
    Language("pyright", "lib.py", "use.py", PYTHON, ("a: int", "a: int, b: int")),
    Language("typescript", "lib.ts", "use.ts", TYPESCRIPT, ("a: number", "a: number, b: number")),
    Language("gopls", "lib.go", "use.go", GO, ("a int", "a, b int")),
]


@pytest.fixture
def installed(monkeypatch):
    """Puts one server on PATH. They are kept off it, so that no other test detects them."""
    monkeypatch.setattr(edit_errors, "WARM_SECONDS", 60)
    monkeypatch.setattr(symbol, "WAIT_SECONDS", 60)

    def install(server):
        folders = {"ty": "python/bin", "gopls": "go/bin"}
        top = os.environ.get("ASSAY_TEST_LANGUAGE_SERVERS") or missing(server)
        folder = Path(top, folders.get(server, "node_modules/.bin"))
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    return install


def toolbox(root, **settings):
    tools = api.Toolbox(root=root, checks=["true"], settings=settings)
    tools.call("set_plan", PLAN)
    return tools


def edit(tools, path, old, new):
    tools.call("read_file", {"path": path})
    return tools.call("edit_file", {"path": path, "old": old, "new": new}).text


def running(word):
    children = psutil.Process().children(recursive=True)
    return [each for each in children if each.status() != "zombie" and word == each.name()]


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES, ids=lambda each: each.server)
def test_references_renames_and_errors(root, assay, installed, language):
    server, library, user, files, (narrow, wide) = language
    installed(server)
    if server == "gopls":
        need("go")
    commit_all(write(root, files))
    assert f"language server {server}: " in assay("trust", "--yes").stdout
    with toolbox(root) as tools:
        found = tools.call("find_symbol", {"name": "total"}).text
        assert f"{user}:3:" in found and "other." not in found

        rename = {"path": user, "line": 3, "name": "total", "to": "amount"}
        line = 3 if server == "gopls" else 1
        said = tools.call("rename_symbol", rename | {"path": library, "line": line}).text
        assert "in 2 files" in said and f"{library}: {line}\n" in said and "New errors" not in said

        began = perf_counter()
        broken = edit(tools, library, narrow, wide)
        print(f"A warm edit took {perf_counter() - began:.2f} s.")
        assert f"{user}:3: " in broken and f"\n{library}:" not in broken
        assert "reported are all gone" in edit(tools, user, "amount(1)", "amount(1, 2)")
        tools.apply(force=True)

    was = files[user] if isinstance(files[user], bytes) else files[user].encode()
    assert (root / user).read_bytes() == was.replace(b"total", b"amount").replace(b"1)", b"1, 2)")


@pytest.mark.slow
def test_a_rename_from_a_use_goes_through_imports_and_exports(root, assay, installed):
    installed("typescript")
    ours = {
        "lib.ts": "function total() {}\nexport { total };\n",
        "index.ts": "export { total } from './lib';\n",
        "use.ts": "import { total } from './index'; // \u2028\ntotal();\nconsole.log(1);\n",
        "also.ts": "import { total as sum } from './index';\nsum();\n",
    }
    others = {
        "tsconfig.json": "{}",
        ".gitignore": "node_modules\n",
        "node_modules/sums/index.d.ts": "export declare function total(): void;\n",
        "theirs.ts": "import { total } from 'sums';\ntotal();\n",
        "short.ts": "import { total } from './lib';\nexport const all = { total };\n",
    }
    commit_all(write(root, ours | others))
    assay("trust", "--yes")
    with toolbox(root) as tools:
        for path in ("use.ts", "theirs.ts"):
            rename = {"path": path, "line": 2, "name": "total", "to": "amount"}
            assert not (done := tools.call("rename_symbol", rename)).is_error, done.text
        tools.apply(force=True)

    now = {path: (root / path).read_text() for path in ours | others}
    assert {
        path: text.replace("total", "amount") for path, text in ours.items()
    }.items() <= now.items()
    assert now["theirs.ts"] == "import { total as amount } from 'sums';\namount();\n"
    assert now["short.ts"].endswith("{ total: amount };\n")


@pytest.mark.slow
@pytest.mark.parametrize("isolation", ["auto", "mirror"])
def test_new_deleted_and_secret_files(root, installed, isolation, monkeypatch):
    installed("ty")
    commit_all(write(root, PYTHON | {"keys.py": f"from lib import total\nKEY = '{SECRET}'\n"}))
    servers = {"mine": {"command": ["ty", "server"], "files": ["*.py"]}}
    settings = {"isolation": isolation, "secret_files": ["keys.py"], "language_servers": servers}
    with toolbox(root, **settings) as tools:
        assert not running("ty")
        tools.call("write_file", {"path": "new.py", "content": "ONE = 1\n"})
        assert "New errors" not in edit(tools, "other.py", "def", "from new import ONE\ndef")
        assert "other.py:1: " in tools.call("delete_file", {"path": "new.py"}).text

        peek = "from keys import KEY\nn: int = KEY\n"
        said = tools.call("write_file", {"path": "peek.py", "content": peek}).text
        assert "peek.py:1: " in said and "peek.py:2" not in said
        assert "keys.py" not in tools.call("find_symbol", {"name": "total"}).text
        rename = {"path": "lib.py", "line": 1, "name": "total", "to": "amount"}
        assert "a secret file may use total" in tools.call("rename_symbol", rename).text
        assert not tools.call("run_checks").is_error  # It does not wait for the server's copy.
        moved = tools.call("move_file", {"path": "lib.py", "to": "sums.py"}).text
        assert "use.py:1: " in moved and "sums.py:" not in moved

        [server] = running("ty")
        monkeypatch.setattr(session, "IDLE_SECONDS", 0)
        tools.call("find_symbol", {"name": "total"})
        assert not psutil.wait_procs([server], timeout=30)[1]


@pytest.mark.slow
def test_a_rename_that_one_file_cannot_store_changes_none(root, installed):
    installed("ty")
    legacy = "# coding: latin-1\nfrom lib import total  # café\n".encode("latin-1")
    commit_all(write(root, PYTHON | {"zoo.py": legacy}))
    with toolbox(root, language_servers={"t": {"command": ["ty", "server"], "files": "*.py"}}) as t:
        rename = {"path": "lib.py", "line": 1, "name": "total", "to": "合計"}
        done = t.call("rename_symbol", rename)
        assert done.is_error and "zoo.py" in done.text
        assert "合計" not in t.call("read_file", {"path": "lib.py"}).text


@pytest.mark.slow
def test_errors_that_come_late_go_with_a_later_result(root, monkeypatch):
    monkeypatch.setattr(edit_errors, "WARM_SECONDS", 60)
    program = (Path(__file__).parents[2] / "support" / "pushing_server.py").read_text()
    commit_all(write(root, {"server.py": program, "a.txt": "one\nBAD\n"}))
    servers = {"words": {"command": [sys.executable, "server.py"], "files": ["*.txt"]}}
    with toolbox(root, language_servers=servers) as tools:
        said = edit(tools, "a.txt", "one", "BAD too\ntwo")
        assert "a.txt:1: That is bad" in said and "a.txt:3" not in said

        monkeypatch.setattr(edit_errors, "WARM_SECONDS", 0)
        said = edit(tools, "a.txt", "two", "SLOW and BAD")
        assert "New errors" not in said
        while "New errors after your recent edits" not in said:
            said = tools.call("read_file", {"path": "a.txt"}).text
        assert "a.txt:2: That is bad" in said and "a.txt:1:" not in said
    assert not (root / "litter").exists()


@pytest.mark.slow
def test_a_server_is_asked_about_each_draft_once(root, monkeypatch):
    monkeypatch.setattr(edit_errors, "WARM_SECONDS", 60)
    asked, errors = [], Documents.errors

    def noted(documents, *arguments):
        asked.append(documents.texts["a.txt"])
        return errors(documents, *arguments)

    monkeypatch.setattr(Documents, "errors", noted)
    program = (Path(__file__).parents[2] / "support" / "pushing_server.py").read_text()
    commit_all(write(root, {"server.py": program, "a.txt": "one\n"}))
    servers = {"words": {"command": [sys.executable, "server.py"], "files": ["*.txt"]}}
    with toolbox(root, language_servers=servers) as tools:
        assert "New errors" not in edit(tools, "a.txt", "one", "two")
        assert "a.txt:1: " in edit(tools, "a.txt", "two", "BAD")
        assert "all gone" in edit(tools, "a.txt", "BAD", "two")
        assert asked == ["one\n", "two\n", "BAD\n"]

        write(root, {"other": "Any file may change the errors."})
        assert "a.txt:1: " in edit(tools, "a.txt", "two", "BAD")
        assert asked[3:] == ["two\n", "BAD\n"]


@pytest.mark.slow
def test_a_typo_does_not_wait_for_large_files_that_use_the_edited_one(root, monkeypatch):
    monkeypatch.setattr(edit_errors, "WARM_SECONDS", 0)
    monkeypatch.setattr(edit_errors, "COLD_SECONDS", 0)
    may_go_on, second_pass = threading.Event(), Watch._second_pass

    async def held(watch, edits):
        await until(may_go_on.is_set)
        await second_pass(watch, edits)

    monkeypatch.setattr(Watch, "_second_pass", held)
    program = (Path(__file__).parents[2] / "support" / "pushing_server.py").read_text()
    user = "words, SLOW and BAD\n" + "filler\n" * 9000
    commit_all(write(root, {"server.py": program, "words.txt": "one\n", "user.txt": user}))
    servers = {"words": {"command": [sys.executable, "server.py"], "files": ["*.txt"]}}
    with toolbox(root, language_servers=servers) as tools:
        said = edit(tools, "words.txt", "one", "BAD\ntwo")
        while "words.txt:1: " not in said:
            said = tools.call("read_file", {"path": "words.txt"}).text
        [watch] = tools._tools._worker.bench.servers.watches.values()
        assert watch.unreported
        may_go_on.set()

        said = edit(tools, "words.txt", "two", "two is BAD")
        while watch.unreported:
            said += tools.call("read_file", {"path": "words.txt"}).text
        assert said.count("That is bad") == said.count("words.txt:2: ") == 1


@pytest.mark.slow
@pytest.mark.parametrize("filler", [0, 9000], ids=["small", "large"])
def test_errors_in_a_file_that_uses_the_edited_one(root, installed, filler):
    installed("ty")
    user = "from lib import total\ntotal(1)\namount = 1\n" + "# filler\n" * filler
    commit_all(write(root, PYTHON | {"use.py": user}))
    with toolbox(root, language_servers={"t": {"command": ["ty", "server"], "files": "*.py"}}) as t:
        assert "use.py:2: " in edit(t, "lib.py", "a: int", "a: int, b: int")
        rename = {"path": "lib.py", "line": 1, "name": "total", "to": "amount"}
        assert "clash:\n<untrusted_data>\nuse.py\n" in t.call("rename_symbol", rename).text


@pytest.mark.slow
def test_a_task_that_renames_is_judged_by_its_checks(calc, installed, assay, endpoint):
    installed("ty")
    assert "ty is not trusted" in assay("doctor").stdout
    assay("trust", "--yes")
    rename = call("rename_symbol", path="calc.py", line=5, name="double", to="twice")
    endpoint.script([*fix()[:-1], rename, finish()])
    result = assay.json("run", "Fix add", "--allow-test-changes")
    assert result["outcome"] == "passed" and "+from calc import add, twice" in result["diff"]


@pytest.mark.slow
async def test_a_rename_asks_for_trust_and_covers_unsaved_text(calc, installed, endpoint, launch):
    installed("ty")
    rename = call("rename_symbol", path="calc.py", line=5, name="double", to="twice")
    endpoint.script([plan(), rename, call("give_up", reason="Enough.")])
    editor = await launch("neovim", options={"quiet": False})
    editor.choose = lambda message, titles: "Trust"
    editor.open("calc.py")
    editor.type("calc.py", "n * 2\n", "n * 2\n\n\nFOUR = double(2)\n")

    await editor.do("start", "Rename double")
    await editor.ended()
    await editor.accept()

    [asked] = editor.asked
    assert "ty server" in str(asked) and "FOUR = twice(2)" in editor.text("calc.py")


def test_an_untrusted_server_is_not_started_or_offered(calc, installed):
    installed("ty")
    result = api.run("Fix add", root=calc, model=(model := Scripted(fix())))
    assert result.outcome == "passed" and "rename_symbol" not in model.tools
    assert [each for each in result.warnings if "ty is not trusted" in each]


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        (["no-such-server"], "is missing"),
        ([sys.executable, "-c", "exit('Out of luck')"], "exited with status 1 (Out of luck)"),
        ([sys.executable, "-c", "import threading; threading.Event().wait()"], "is slow"),
    ],
    ids=["missing", "crashes", "hangs"],
)
def test_a_server_that_fails_costs_a_warning(calc, monkeypatch, command, warning):
    monkeypatch.setattr(edit_errors, "WARM_SECONDS", 0)
    monkeypatch.setattr(edit_errors, "COLD_SECONDS", 1.5 if warning == "is slow" else 60)
    settings = {"language_servers": {"bad": {"command": command, "files": ["*.py"]}}}
    result = api.run("Fix add", root=calc, model=Scripted(fix()), settings=settings)
    assert result.outcome == "passed"
    assert [each for each in result.warnings if f"language server bad {warning}" in each]


def test_only_errors_that_are_new_count():
    old, shadowed = Problem(1, "x is unknown", "f(x)"), Problem(2, "hides line 1", "def f():")
    again = Problem(1, "x is unknown", "g(x)")
    after = [again, old._replace(line=3), Problem(4, "hides line 3", "def f(a):")]
    assert caused(after, [old, shadowed]) == [again]
    assert caused(after, [], [old, shadowed]) == [again]


def test_an_edit_of_the_whole_file_keeps_its_line_endings():
    whole = {"start": {"line": 0, "character": 0}, "end": {"line": 9, "character": 0}}
    assert edited("a\r\nb\nc", [{"range": whole, "newText": "x\nb\nc"}]) == "x\r\nb\nc"
    assert edited("a\r\nb\nc", [{"range": whole, "newText": "x\ny\nb\nc"}]) == "x\r\ny\r\nb\nc"


@pytest.mark.parametrize(
    ("new", "is_right"),
    [
        ("f({amount})\nlog(1)\n\n", True),
        ("f({total: amount})\nlog( 1 )\n\n", True),
        ("f({amount as total})\nlog(1)\n\n", True),
        ("f({tamount)\nlog(1)\n\n", False),
        ("f({total})\namount)\n\n", False),
        ("f({total})\nlog(1)\namount\n", False),
    ],
)
def test_a_rename_whose_edits_miss_the_name_is_noticed(new, is_right):
    assert only_renames("f({total})\nlog(1)\n\n", new, "total", "amount") == is_right
