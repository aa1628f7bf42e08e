"""The test cases in a JUnit XML report, for the runners whose own report has that format."""

from collections.abc import Iterator
from typing import NamedTuple

from assay.ecosystems.base.results import TestStatus


class Case(NamedTuple):
    suites: tuple[str, ...]
    """The names of the suites around it, outermost first."""
    attributes: dict[str, str]
    status: TestStatus
    message: str
    """Why it failed or was skipped."""
    kind: str
    """The type of the error."""
    account: str
    output: str

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    @property
    def line(self) -> int | None:
        return int(self.get("line") or 0) or None


def cases(report: bytes) -> Iterator[Case]:
    """Raises ValueError if the report is damaged or cut short."""
    from xml.etree.ElementTree import ParseError, fromstring

    try:
        waiting = [(fromstring(report), tuple[str, ...]())]
    except ParseError as error:
        raise ValueError(error) from error
    while waiting:
        node, suites = waiting.pop()
        if node.tag != "testcase":
            suites += (node.get("name", ""),) if node.tag == "testsuite" else ()
            waiting += [(child, suites) for child in reversed(node)]
            continue
        faults, skips = [*node.findall("failure"), *node.findall("error")], node.findall("skipped")
        status = TestStatus.FAILED if faults else TestStatus.SKIPPED if skips else TestStatus.PASSED
        message = next((each.get("message", "") for each in (*faults, *skips)), "")
        account = "\n".join(each.text or "" for each in faults)
        output = node.findtext("system-out", "") + node.findtext("system-err", "")
        kind = faults[0].get("type", "") if faults else ""
        yield Case(suites, node.attrib, status, message, kind, account, output)
