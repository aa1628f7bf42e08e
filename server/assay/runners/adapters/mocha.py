"""mocha. The preload listens to its runner, and leaves its reporters as they are."""

import re

from assay.runners.adapter import Runner, WantedTests
from assay.runners.javascript import FILES, title_pattern
from assay.runners.probing import attach_node


def _select(wanted: WantedTests) -> list[str]:
    """A pattern for each test's id, since mocha adds named files to those that it has."""
    return [
        (rf"(^|/){re.escape(path)}(?=/| > )" if path and path != "." else "")
        + (f".*{title_pattern([rest])}" if rest else "")
        for path, rest in wanted.tests(FILES)
    ]


RUNNER = Runner("mocha", "_?mocha", printed={}, attach=attach_node, select=_select)
