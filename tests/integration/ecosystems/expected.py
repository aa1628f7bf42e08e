"""What is true of each sample project: where it fails, what passes and what is skipped."""

from dataclasses import dataclass

from tests.integration.ecosystems.support import named, places


@dataclass(frozen=True)
class Truth:
    failures: dict
    passed: set
    skipped: set

    def holds_for(self, results):
        assert places(results) == self.failures
        assert named(results, "passed") == self.passed
        assert named(results, "skipped") == self.skipped
        assert named(results, "failed") <= set(self.failures)
        assert results.unnamed_passes == 0

    def is_counted_in(self, results):
        assert places(results) == self.failures
        assert results.unnamed_passes == len(self.passed)


PYTEST = Truth(
    {
        "test_broken.py": ("test_broken.py", 1),
        "test_calc.py::test_add": ("test_calc.py", 5),
        "test_calc.py::TestBoom::test_boom": ("calc.py", 5),
        "test_calc.py::test_p[a - b]": ("test_calc.py", 14),
        "test_calc.py::test_fixture": ("test_calc.py", 15),
    },
    {"test_calc.py::test_ok", "test_calc.py::test_p[c]"},
    {"test_calc.py::test_skip", "test_calc.py::test_x"},
)
UNITTEST = Truth(
    {
        "test_broken": ("test_broken.py", 1),
        "test_calc.Calc.test_add": ("test_calc.py", 10),
        "test_calc.Calc.test_boom": ("calc.py", 5),
        "test_calc.Calc.test_sub": ("test_calc.py", 20),
    },
    {"test_calc.Calc.test_ok", "test_calc.Calc.test_noisy"},
    {"test_calc.Calc.test_skip", "test_calc.Calc.test_x"},
)
CARGO = Truth(
    {
        "calc (src/lib.rs)::adds": ("src/lib.rs", 14),
        "calc (src/lib.rs)::panics": ("src/lib.rs", 21),
        "outer (tests/outer.rs)::errs": ("tests/outer.rs", None),
        "outer (tests/outer.rs)::same": ("tests/outer.rs", 2),
        "calc (doc)::src/lib.rs - add #2": ("src/lib.rs", 4),
    },
    {"calc (src/lib.rs)::same", "calc (doc)::src/lib.rs - add"},
    {"calc (src/lib.rs)::waits"},
)
GO = Truth(
    {
        "example.com/calc::TestAdd/one_two": ("calc_test.go", 12),
        "example.com/calc/boom::TestBoom": ("boom/boom.go", 3),
        "example.com/calc/broken": (None, None),
        "broken/broken_test.go: undefined: nope": ("broken/broken_test.go", 3),
    },
    {"example.com/calc::TestOk", "example.com/calc::TestAdd/zero", "example.com/calc/boom::TestOk"},
    {"example.com/calc::TestSkip"},
)


def _javascript(extension, prefix):
    broken = f"test/broken.test.{extension}"
    return Truth(
        {
            broken: (broken, 1),
            f"{prefix}calc > adds #1": (f"test/calc.test.{extension}", 7),
            f"{prefix}booms": (f"calc.{extension}", 2),
        },
        {f"{prefix}calc > is ok", f"{prefix}calc > is ok #2"},
        {f"{prefix}calc > waits"},
    )


NODE = _javascript("js", "")
JEST = _javascript("js", "test/calc.test.js > ")
VITEST = _javascript("mjs", "test/calc.test.mjs > ")
