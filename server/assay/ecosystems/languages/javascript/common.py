"""What the JavaScript runners have in common."""

import re
from collections.abc import Callable, Iterable

from assay.core.ids import TestId, parse_id
from assay.ecosystems.base.project_paths import Cause
from assay.ecosystems.base.runner import Runner, WantedTests
from assay.ecosystems.base.style import Style
from assay.ecosystems.base.tally import Tally, headline
from assay.ecosystems.languages.javascript.probing import attach_node, read_report
from assay.ecosystems.languages.javascript.tracebacks import javascript_cause

FILES = "[cm]?[jt]sx?"

_NUMBER = re.compile(r" #\d+$")
_LOGGED_CHARACTERS = 1500


def parse_javascript_id(text: str) -> TestId:
    return parse_id(text, " > ", files=rf"[^:>]*\.{FILES}")


def title_pattern(titles: Iterable[str]) -> str:
    """Matches the full name of a test that has one of `titles`, or is in a group that has."""
    groups = (_NUMBER.sub("", title).split(" > ") for title in titles)
    return "(^| )({})( |$)".format("|".join("( >)? ".join(map(re.escape, g)) for g in groups))


def jest_like(style: type[Style], as_filter: Callable[[WantedTests, str], str]) -> Runner:
    """jest or vitest. `as_filter` turns a path into a filter that is no option."""

    def select(wanted: WantedTests) -> list[str]:
        tests = list(wanted.tests(FILES))
        paths, titles = [path for path, _ in tests], [title for _, title in tests]
        arguments = [as_filter(wanted, path) for path in dict.fromkeys(paths)] if all(paths) else []
        taken = any(re.match(r"(?i)-t$|--test-?name-?pattern", word) for word in wanted.call.words)
        if tests and all(titles) and not taken:
            arguments.append(f"--testNamePattern={title_pattern(titles)}")
        return arguments

    name, printed = style.runner, {style.opens: style.read}
    return Runner(
        name,
        name,
        printed,
        parse_javascript_id,
        read_report=read_report,
        attach=attach_node,
        select=select,
        skips_the_rest=True,
    )


class JavaScriptStyle(Style):
    namesakes = True

    def id(self, printed: str) -> str:
        file, joint, test = printed.replace(" › ", " > ").partition(" > ")
        file = self.places.path(file, self.base) or file
        return file if test == "Test suite failed to run" else f"{file}{joint}{test}"

    def file(self, test: str) -> str | None:
        return self.places.path(test.partition(" > ")[0], ".")

    def cause(self, account: str) -> Cause:
        return javascript_cause(account, self.places, self.base)

    def record(self, whole: Tally) -> None:
        """Also add what no probe is told: errors outside any test, diffs and what tests logged."""
        super().record(whole)
        # Namesakes are printed in their order, and a line loses the spaces at its end.
        waiting: dict[str, list[str]] = {}
        for name in whole.failures:
            waiting.setdefault(_NUMBER.sub("", name).rstrip(" >"), []).append(name)
        for name, account in self.failures:
            text, place = account.text, self.cause(account.text)[1]
            if not name:
                message = headline(text)
                whole.failure(whole.distinct(f"unhandled: {message}"), message, place, text)
            elif names := waiting.get(_NUMBER.sub("", name).rstrip(" >")):
                # A file's log would belong to each of its failures, and once is enough.
                log = self.logs.pop(name, None) or self.logs.pop(name.split(" > ")[0], None)
                logged = f"\nLogged:\n{log.text[-_LOGGED_CHARACTERS:]}" if log else ""
                whole.explain(names.pop(0), place, text + logged)
