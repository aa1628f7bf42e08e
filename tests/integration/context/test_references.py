import pytest

from assay.context.references import Definition, definitions

PYTHON = "def f(): pass\nclass A:\n  def f(self):\n    pass\n  class B:\n    def f(self): pass\n"


@pytest.mark.parametrize(
    ("path", "text", "name", "found"),
    [
        ("a.py", PYTHON, "f", [(1, 1, ""), (3, 4, "A"), (6, 6, "A.B")]),
        ("a.py", PYTHON.replace("\n", "\r\n"), "A.f()", [(3, 4, "A")]),
        ("a.py", PYTHON, "B.f", [(6, 6, "A.B")]),
        ("a.py", PYTHON, "C.f", []),
        ("a.py", PYTHON, "", []),
        ("a.txt", PYTHON, "f", []),
        ("a.go", "package a\nfunc F() {}\nfunc (a *A[T]) F() {\n}", "A.F", [(3, 4, "A")]),
        ("a.rs", "fn f() {}\nimpl<T> B for A<T> { fn f() {} }", "A::f", [(2, 2, "A")]),
        ("a.cc", "std::string f() {}\nstd::string A::f() {}", "f", [(1, 1, ""), (2, 2, "A")]),
        ("a.js", "A.prototype.f = function () {}", "A.f", [(1, 1, "A")]),
    ],
)
def test_definitions(path, text, name, found):
    assert [each[:3] for each in definitions(path, text, name)] == found


def test_a_long_file_gives_the_same():
    text = "# filler\n" * 10_000 + "class É:\n  def f(self): pass\n"
    assert definitions("a.py", text, "f") == [Definition(10_002, 10_002, "É", "def f(self)")]
