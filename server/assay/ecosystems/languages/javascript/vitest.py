"""vitest. The preload asks for its JSON, which leaves out errors that belong to no test."""

from assay.ecosystems.languages.javascript.common import JavaScriptStyle, jest_like

_PROJECT = r"(?:[| ].{1,100}?[| ] )?"
"""Its name stands between bars, or between spaces if the output had colour."""
_MARK = rf" (?:(?P<passed>✓)|(?P<failed>×)|(?P<skipped>[↓□])) {_PROJECT}"
_UNHANDLED = r"⎯+ (?:Unhandled (?:Rejection|Error)|Uncaught Exception) ⎯"


class _Printed(JavaScriptStyle):
    runner = "vitest"
    opens = r" RUN  v\d+\.\d+\.\S+ (?P<base>.*)"
    closes = "      Tests  "
    promises = rf" FAIL  | [✓×↓□] {_PROJECT}\S+ > "
    listed = (("", rf"{_MARK}(?P<name>\S{{1,500}} > .*?)(?: \d{{1,9}}ms)?$"),)
    failure = ("", rf" FAIL  {_PROJECT}(?P<name>\S+(?= \[ )|\S+ > .*)|{_UNHANDLED}")
    logged = r"std(?:out|err) \| (?P<name>.+)"
    ends = rf"⎯| Test Files | [❯✓×↓□] {_PROJECT}\S+ +(?:> |\(\d+ test)"


RUNNER = jest_like(_Printed, lambda wanted, path: f"./{wanted.from_cwd(path)}")
