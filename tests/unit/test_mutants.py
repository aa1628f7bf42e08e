"""Which wrong versions of new lines are worth a run."""

import pytest

from assay.verdicts.evidence.mutants import mutants_in
from assay.verdicts.syntax import tree_of


@pytest.mark.parametrize(
    ("path", "text", "changes"),
    [
        ("a.py", "x = a >= b and c", ["`>=` to `>`"]),
        (
            "a.py",
            "if ready:\n    go(é)\nn = 3",
            ["`ready` to false", "`go(é)` to nothing", "`3` to `4`"],
        ),
        ("a.py", "x = 'a' + b", []),
        ("a.py", "if n > 1:\n    self.log.debug('%d', n + 1)", []),
        ("a.py", "if __name__ == '__main__':\n    main(1)", []),
        ("a.py", "raise ValueError(n + 1)", []),
        ("a.js", "if (a) {\n  console.warn(a * 2);\n}", []),
        ("a.js", "if (a) return;\ntotal += b;", ["`a` to false", "`+=` to `-=`"]),
        ("a.ts", "type T = 1 | true;\nlet on: Array<T> = [true];", ["`true` to `false`"]),
        (
            "a.go",
            "package a\nfunc f() {\nif ok {\ng()\n}\n}",
            ["`ok` to false", "`g()` to nothing"],
        ),
        ("a.go", 'package a\nfunc f() {\nif n < 2 {\nlog.Printf("%d", 1)\n}\n}', []),
        ("a.rs", "fn f() -> Vec<u8> {\nif let Some(x) = y {\nx * z\n}\n}", ["`*` to `/`"]),
        ("a.rs", 'fn f() {\nif n > 1 {\neprintln!("{}", 1);\n}\n}', []),
    ],
)
def test_they_are_few_telling_and_well_formed(path, text, changes):
    (found,) = mutants_in(path, text, [(list(range(9)), "")])

    assert [each.change for each in sorted(found)] == changes
    for each in found:
        assert each.applied(text) != text
        assert not tree_of(path, each.applied(text)).has_error


def test_only_new_lines_are_changed_and_what_changed_comes_first():
    text = "a = b < c\r\nd = e < f\r\ng = h + i\r\n"
    (found,) = mutants_in("a.py", text, [([1, 2], "d = e < f\ng = h\n")])
    assert [each.line for each in found] == [3, 2]
