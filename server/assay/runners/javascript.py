"""What the JavaScript runners have in common."""

import re
import textwrap
from collections.abc import Callable, Iterable

from assay.runners.printed.style import Report, Style
from assay.runners.project_paths import Place
from assay.runners.tally import Tally
from assay.runners.tracebacks import javascript_message, javascript_place
from assay.runners.wanted import Wanted

FILES = "[cm]?[jt]sx?"


def title_pattern(titles: Iterable[str]) -> str:
    """Matches the full name of a test that has one of `titles`, or is in a group that has."""
    groups = (re.sub(r" #\d+$", "", title).split(" > ") for title in titles)
    return "(^| )({})( |$)".format("|".join("( >)? ".join(map(re.escape, g)) for g in groups))


def filters(wanted: Wanted, given: Iterable[str], spelt: Callable[[str], str]) -> list[str]:
    """The arguments for jest or vitest. `spelt` turns a path into a filter that is no option."""
    tests = list(wanted.tests(FILES))
    paths, titles = [path for path, _ in tests], [title for _, title in tests]
    arguments = [spelt(path) for path in dict.fromkeys(paths)] if all(paths) else []
    taken = any(re.match(r"-t$|--test-?name-?pattern", word, re.IGNORECASE) for word in given)
    if tests and all(titles) and not taken:
        arguments.append(f"--testNamePattern={title_pattern(titles)}")
    return arguments


class JavaScriptStyle(Style):
    richer = True

    def id(self, printed: str, report: Report, tally: Tally) -> str:
        file, joint, test = printed.replace(" › ", " > ").partition(" > ")
        file = tally.places.path(file, report.base) or file
        return file if test == "Test suite failed to run" else f"{file}{joint}{test}"

    def unique(self, name: str, tally: Tally) -> str:
        return tally.distinct(name)

    def file(self, test: str, tally: Tally) -> str | None:
        return tally.places.path(test.partition(" > ")[0], ".")

    def explain(self, text: str, report: Report, tally: Tally) -> tuple[str, Place]:
        text = textwrap.dedent(text)
        return javascript_message(text), javascript_place(text, tally.places, report.base)
