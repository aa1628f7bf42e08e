import pytest

from assay.context.syntax import new_syntax_error


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("a.py", "x = 1\ny = '\\d'\n", "x = 1\r\ny = (\r\n"),
        ("a.py", "x = 1\ny = f'{x}'\n", "x = 1\ny = f'{x}' +\n"),
        ("a.json", '{\n"a": 1}', '{\n"a": }'),
        ("tsconfig.json", '{// c\n"a": "//",}', '{// c\n"a" 1}'),
        ("a.toml", "a = 1\n", "a = 1\nb =\n"),
        ("a.js", "let a;\n", "let a;\nf(1;\n"),
        ("a.tsx", "let a = <b/>;\n", "let a;\nlet = = 2;\n"),
        ("a.go", "package a\n", "package a\nfunc f( {}\n"),
        ("a.rs", "fn f() {}\n", "fn f() {}\nfn g( {}\n"),
        ("A.java", "class A {}\n", "class A {\nint a }\n"),
        ("a.c", "int a;\n", "int a;\nint f() { return 1 }\n"),
    ],
)
def test_only_a_new_error_is_reported(path, good, bad, recwarn):
    assert new_syntax_error(path, None, good) is None
    assert new_syntax_error(path, good, bad).startswith("line 2: ")
    assert new_syntax_error(path, None, bad).startswith("line 2: ")
    assert new_syntax_error(path, bad, f"{bad}\n") is None
    assert not recwarn


@pytest.mark.parametrize(
    "text",
    ["type A = int", "def f[T = int](a: T): ...", 'f"{a["b"]}"', 't"{a}"', "lazy import a"],
)
def test_newer_python_is_no_error(text):
    assert new_syntax_error("a.py", "", f"{text}\n") is None


def test_a_long_file_gives_the_same():
    good = "# filler\n" * 10_000
    assert new_syntax_error("a.py", good, f"{good}é = 1\n") is None
    assert new_syntax_error("a.py", good, f"{good}é = (\n").startswith("line 10001: ")
