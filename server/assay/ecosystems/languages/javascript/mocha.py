"""mocha. The preload listens to its runner, and leaves its reporters as they are."""

import re

from assay.ecosystems.base.runner import Runner, WantedTests
from assay.ecosystems.languages.javascript.common import FILES, parse_javascript_id, title_pattern
from assay.ecosystems.languages.javascript.probing import attach_node, read_report


def _select(wanted: WantedTests) -> list[str]:
    """A pattern for each test's id, since mocha adds named files to those that it has."""
    return [
        (rf"(^|/){re.escape(path)}(?=/| > )" if path and path != "." else "")
        + (f".*{title_pattern([rest])}" if rest else "")
        for path, rest in wanted.tests(FILES)
    ]


RUNNER = Runner(
    "mocha",
    "_?mocha",
    printed={},
    parse_id=parse_javascript_id,
    read_report=read_report,
    takes_test_files=True,
    attach=attach_node,
    select=_select,
)
