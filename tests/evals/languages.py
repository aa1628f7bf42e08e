"""How the benchmark runs each language's tests, and how many of them a run passed.

Nothing here comes from Assay's own readers, since it is what they are measured against.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    name: str
    program: str
    command: str
    passes: Callable[[str], int]
    enable: Callable[[str], str] = str
    """Turns on the tests that an exercise ships switched off."""


def _sum_of(pattern):
    return lambda output: sum(map(int, re.findall(pattern, output, re.M)))


def _lines_of(pattern):
    return lambda output: len(re.findall(pattern, output, re.M))


def _cargo_passes(output):
    """Only those under tests/, because a solution may bring unit tests and doc examples."""
    targets = re.split(r"^ +(?:Running|Doc-tests) ", output, flags=re.M)
    passes = _sum_of(r"^test result: ok\. (\d+) passed")
    return sum(passes(target) for target in targets if target.startswith("tests"))


LANGUAGES = {
    language.name: language
    for language in (
        Language("python", "pytest", "pytest", _sum_of(r"^=+ (\d+) passed")),
        Language(
            "javascript",
            "npm",
            "npm test",
            _sum_of(r"^Tests:.* (\d+) passed"),
            lambda tests: re.sub(r"\bxtest\(", "test(", tests),
        ),
        Language("rust", "cargo", "cargo test -- --include-ignored", _cargo_passes),
        Language("go", "go", "go test -v ./...", _lines_of(r"^ *--- PASS: ")),
        Language(
            "cpp",
            "cmake",
            "cmake -DEXERCISM_RUN_ALL_TESTS=1 -B build && cmake --build build",
            _sum_of(r"^All tests passed \(\d+ assertions? in (\d+) test"),
        ),
        Language(
            "java",
            "java",
            "./gradlew test --no-daemon --console=plain",
            _lines_of(r" > .* PASSED$"),
            lambda tests: re.sub(r"@Disabled\(.*\)\n", "\n", tests),
        ),
    )
}
