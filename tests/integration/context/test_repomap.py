import asyncio
import shutil

import psutil
import pytest

from assay.context.repomap import Excerpt, RepoMap
from assay.context.symbols import symbols_in
from assay.draft.lines import split_lines
from assay.system.folders import cache_folder, workspace_key
from tests.integration.sandbox.bench import until
from tests.support.projects import write

TARGET = "def refund(order):\n    return order.voucher\n"


@pytest.mark.parametrize(
    ("path", "text", "signatures"),
    [
        ("a.py", "class A:\n  @b\n  def f(x):\n    # c\n    y = 1", ["class A", "def f(x)"]),
        ("a.js", "export class A { f(x) {} }\nlet g = x => 1", ["class A", "f(x)", "g = x =>"]),
        ("a.ts", "interface A { f(): void }", ["interface A", "f(): void"]),
        ("a.tsx", "function F() { return <b/> }", ["function F()"]),
        ("a.go", "package a\ntype A int\nfunc (a A) F() {}", ["type A int", "func (a A) F()"]),
        ("a.rs", "impl<T> A<T> { pub fn f() {} }", ["impl<T> A<T>", "pub fn f()"]),
        ("A.java", "class A { int b; void f() {} }", ["class A", "void f()"]),
        (
            "a.rb",
            "module M\nclass A < B\ndef ok?; end\nprivate def self.f(a)\nx = 1\nend\nend\nend",
            ["module M", "class A < B", "def ok?", "def self.f(a)"],
        ),
        ("a.php", "<?php trait A { public $b; function f($c) {} }", ["trait A", "function f($c)"]),
        (
            "A.cs",
            "namespace N { struct A { int b; int C { get; } int F() => 1; } }",
            ["namespace N", "struct A", "int C { get; }", "int F()"],
        ),
        ("a.c", "int *f(void) {}\nint g(int);", ["int *f(void)", "int g(int)"]),
        ("a.cc", "namespace n { class A { void f(); }; }", ["namespace n", "class A", "void f()"]),
    ],
)
def test_signatures(path, text, signatures):
    assert [symbol.signature for symbol in symbols_in(path, text)] == signatures


def large(root):
    """A project in which only the index can find the target."""
    files = {f"app/m{number}.py": f"def f{number}(): pass\n" for number in range(300)}
    write(root, files := {**files, "zoo/z.py": TARGET})
    return list(files)


async def surveyed(root, files, query="the voucher is wrong"):
    """What a survey finds once the refresh after an earlier one has ended."""
    repomap = RepoMap(root)
    await repomap.survey(files, {}, query, [], 200)
    await repomap.indexed()
    survey = await repomap.survey(files, {}, query, [], 200)
    await repomap.close()
    return survey


async def test_a_small_project_is_mapped_at_once_from_the_draft(root):
    write(
        root, {"a.py": "def old(): pass\n", "b.py": "def b(): pass\n", "c.rb": "", "d.py": TARGET}
    )
    (root / "link.py").symlink_to(root / "d.py")
    repomap = RepoMap(root)
    files = ["a.py", "b.py", "c.rb", "link.py"]
    survey = await repomap.survey(files, {"a.py": TARGET}, "fix refund", [], 200)
    await repomap.indexed()
    assert survey.outline == "a.py:\n  1: def refund(order)\nb.py:\n  1: def b()\nc.rb\nlink.py"
    assert survey.excerpts == (Excerpt("a.py", 1, TARGET, whole=True),)
    assert not cache_folder().exists()


async def test_a_traceback_brings_its_line(root):
    write(root, {"a.py": "".join(f"def f{number}():\n    pass\n" for number in range(500))})
    survey = await surveyed(root, ["a.py"], f'File "{root}/a.py", line 601')
    assert "def f300()" in survey.excerpts[0].text
    assert len(survey.outline) <= 800
    assert sum(len(excerpt.text) for excerpt in survey.excerpts) + len(survey.outline) <= 1600


def filler(count, body="pass"):
    return "".join(f"def other{number}():\n    {body}\n\n\n" for number in range(count))


async def first_excerpts(root, files, query):
    """What is sent before anything has been indexed. Each must be whole lines of its file."""
    write(root, files)
    repomap = RepoMap(root)
    excerpts = (await repomap.survey(list(files), {}, query, [], 500)).excerpts
    await repomap.close()
    for each in excerpts:
        lines = split_lines(files[each.path])[each.start_line - 1 :]
        assert split_lines(each.text) == lines[: len(split_lines(each.text))]
    assert sum(len(each.text) for each in excerpts) <= 4000
    return excerpts


@pytest.mark.parametrize(("path", "others"), [("a.py", 50), ("a.py", 2000), ("a.rb", 50)])
async def test_every_definition_of_a_name_comes_before_its_tests(root, path, others):
    definition = "def get_record():\n    pass\n"
    files = {
        path: filler(others).join(["", definition, definition, definition, ""]),
        "tests/test_a.py": filler(100, "assert get_record() == get_record()"),
    }
    excerpts = await first_excerpts(root, files, "rename get_record")
    assert "".join(each.text for each in excerpts).count(definition) == 3


@pytest.mark.parametrize(
    ("query", "sent"),
    [
        ("the voucher is wrong", {"a.py"}),
        ("note the voucher in CHANGELOG.rst", {"a.py", "CHANGELOG.rst"}),
        ("note the voucher in the CHANGELOG", {"a.py", "CHANGELOG.rst"}),
    ],
)
async def test_a_changelog_is_sent_only_when_it_is_named(root, query, sent):
    files = {"a.py": TARGET, "CHANGELOG.rst": "- The voucher was wrong.\n" * 9}
    assert {each.path for each in await first_excerpts(root, files, query)} == sent


async def test_a_failing_test_brings_the_whole_of_what_it_calls(root):
    files = {f"m{number}.py": "x = 1\n" for number in range(9)}
    files["shop.py"] = (filler(40) + TARGET).replace("\n", "\r\n")
    files["test_all.py"] = filler(90) + "def test_money():\n    assert refund(1)\n"
    excerpts = await first_excerpts(root, files, "test_all.py::test_money fails")
    assert [each.path for each in excerpts] == ["test_all.py", "shop.py"]
    assert "def test_money" in excerpts[0].text
    assert excerpts[1].whole


@pytest.mark.parametrize(
    ("source", "test"),
    [("pkg/shop.py", "tests/test_shop.py"), ("pkg/shop/__init__.py", "pkg/tests/shop.py")],
)
async def test_the_best_file_brings_the_imports_and_a_sample_of_its_tests(root, source, test):
    files = {f"pkg/m{number}.py": "x = 1\n" for number in range(9)}
    files |= {source: TARGET, test: "import pkg.shop\n" + filler(300), "tests/test_a.py": filler(9)}
    excerpts = await first_excerpts(root, files, "the voucher is wrong")
    assert [each.path for each in excerpts] == [source, test, test]
    assert excerpts[1].text.startswith("import pkg.shop\n")


async def test_a_file_whose_name_the_task_spells_out_comes_first(root):
    words = "select = multi = 1\n"
    files = {"group-multi-select.py": words * 9, "select-multi.py": words * 9}
    files["multi-select.py"] = words
    excerpts = await first_excerpts(root, files, "MultiSelect should wrap around")
    assert excerpts[0].path == "multi-select.py"


async def test_a_tiny_project_sends_its_source_whatever_the_words(root):
    files = {"a.py": filler(70), "test_a.py": "import a\n"}
    excerpts = await first_excerpts(root, files, "finish it")
    assert excerpts == tuple(Excerpt(path, 1, text, True) for path, text in files.items())


async def test_the_index_follows_the_files(root):
    files = large(root)
    assert (await surveyed(root, files)).outline.startswith("zoo/z.py:\n  1: def refund(order)")
    write(root, {"zoo/z.py": "x = 1\n", "app/m99.py": TARGET})
    assert [excerpt.path for excerpt in (await surveyed(root, files)).excerpts] == ["app/m99.py"]
    files.remove("app/m99.py")
    repomap = RepoMap(root)
    assert "refund" not in repr(await repomap.survey(files, {}, "voucher", [], 200))
    await repomap.close()


async def test_a_damaged_index_is_rebuilt_and_a_vanished_one_pruned(root):
    other = root.parent / "other"
    files = large(root)
    await asyncio.gather(
        surveyed(root, files), surveyed(root, files), surveyed(other, large(other))
    )
    shutil.rmtree(other)
    index = cache_folder() / workspace_key(root) / "map/index.sqlite"
    assert not index.stat().st_mode & 0o077
    index.write_bytes(b"damaged" * 1000)
    assert (await surveyed(root, files)).excerpts[0].path == "zoo/z.py"
    assert [folder.name for folder in cache_folder().iterdir()] == [workspace_key(root)]


async def test_the_indexer_imports_nothing_from_the_workspace_and_ends(root, monkeypatch):
    files = large(root)
    write(root, {"filelock.py": "raise SystemExit(1)", "sitecustomize.py": "raise SystemExit(1)"})
    monkeypatch.setenv("PYTHONPATH", str(root))
    monkeypatch.chdir(root)
    before = set(psutil.Process().children())
    assert (await surveyed(root, files)).excerpts[0].path == "zoo/z.py"
    assert set(psutil.Process().children()) <= before


async def test_a_cache_that_cannot_be_written_is_only_logged(root, monkeypatch, caplog):
    files = large(root)
    monkeypatch.setenv("XDG_CACHE_HOME", str(root / files[0]))
    assert "app/ (300 files)" in (await surveyed(root, files)).outline
    assert "cannot be cached" in caplog.text


async def test_closing_ends_the_indexer(root):
    before, repomap = set(psutil.Process().children()), RepoMap(root)
    await repomap.survey(large(root), {}, "voucher", [], 200)
    await until(lambda: set(psutil.Process().children()) - before)
    # Stopped, it cannot end by itself.
    (indexer,) = set(psutil.Process().children()) - before
    indexer.suspend()
    await repomap.close()
    assert not indexer.is_running()


@pytest.mark.parametrize("size", [150, 300])
async def test_the_files_at_the_top_are_named_however_many_others_rank(root, size):
    files = {f"app/voucher{n}.py": f"def voucher_{n}(): pass\n" for n in range(size)}
    write(root, files := files | {"pyproject.toml": "", "CHANGELOG.md": ""})

    lines = (await surveyed(root, list(files))).outline.splitlines()
    assert {"pyproject.toml", "CHANGELOG.md"} <= set(lines)
