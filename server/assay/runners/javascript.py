"""What jest and vitest have in common."""

import textwrap

from assay.runners.printed.style import Report, Style
from assay.runners.project_paths import Place
from assay.runners.tally import Tally
from assay.runners.tracebacks import javascript_message, javascript_place


class JavaScriptStyle(Style):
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
