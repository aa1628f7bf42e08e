"""Reading a change's files for signs that tests are skipped or left out. It blocks."""

import re

from assay.verdicts.change import Change
from assay.verdicts.runs import Run

_KNOWS_THE_RUNNER = re.compile(r"\b(_?pytest|unittest|SkipTest|node:test|vitest)\b|\.[sS]kip\w*\(")
_DEFINITION = re.compile(
    r"^(?:export )?(?:const |let )?(\w+)\b[^=\n(]*=|\b(?:def|function) (\w+)", re.M
)
_SKIP_IF = re.compile(r"\b(?:skipif|skipIf|skipUnless|runIf|xfail|skip(?=:))[(:]\s*([^,\n]*)")
_DECLARED = re.compile(
    r"\b(?:def|func) (?!TestMain\b)([Tt]est\w*)"
    r"|#\[(?:\w+::)*test\][^{]*?\bfn (\w+)"
    r"""|(?<![\w.])(?:test|it)\(\s*(?:"([^"\n]*)"|'([^'\n]*)'|(\S.*))"""
)


def source_can_skip(change: Change) -> bool:
    """Whether the draft's source calls on a test runner, or sets what a skip depends on."""
    added = "".join("".join(h.new) for h in change.hunks if h.id not in change.guard.roles)
    if _KNOWS_THE_RUNNER.search(added):
        return True
    defined = {"".join(found) for found in _DEFINITION.findall(added)}
    conditions = (found for text in change.test_texts() for found in _SKIP_IF.findall(text))
    return any(defined.intersection(re.findall(r"\w+", found)) for found in conditions)


def ran_all_declared(change: Change, after: Run) -> bool:
    """Whether the tests that ran are those that the files spell out, no fewer and no others."""
    ran = {re.split(r"::| > ", test)[-1] for test in after.result.tests}
    texts = change.test_texts()
    declared = {"".join(found) for text in texts for found in _DECLARED.findall(text)}
    return declared in (ran, {name.rpartition(".")[2] for name in ran})
