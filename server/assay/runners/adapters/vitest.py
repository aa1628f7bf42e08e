"""vitest. The preload asks for its JSON, which leaves out errors that belong to no test."""

from assay.runners.adapter import Runner
from assay.runners.javascript import JavaScriptStyle
from assay.runners.probing import attach_node

_PROJECT = r"(?:\|.{1,100}?\| )?"
_MARK = rf" (?:(?P<passed>✓)|(?P<failed>×)|(?P<skipped>[↓□])) {_PROJECT}"
_UNHANDLED = r"⎯+ (?:Unhandled (?:Rejection|Error)|Uncaught Exception) ⎯"


class _Printed(JavaScriptStyle):
    runner = "vitest"
    opens = r" RUN  v\d+\.\d+\.\S+ (?P<base>.*)"
    closes = "      Tests  "
    promises = rf" FAIL  | [✓×↓□] {_PROJECT}\S+ > "
    listed = (("", rf"{_MARK}(?P<name>\S{{1,500}} > .*?)(?: \d{{1,9}}ms)?$"),)
    failure = ("", rf" FAIL  {_PROJECT}(?P<name>\S+(?= \[ )|\S+ > .*)|{_UNHANDLED}")
    ends = "⎯| Test Files "


RUNNER = Runner("vitest", "vitest", {_Printed.opens: _Printed().read}, attach=attach_node)
