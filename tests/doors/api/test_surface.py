"""What `assay.__all__` promises. Add to these lists; never change or remove."""

import dataclasses
import inspect
import subprocess
import sys

import pytest

import assay

TASK = (
    "task=None, *, root=None, file=None, checks=(), cases=(), criteria=(), context=(), targets=(), "
    "ask=False, allow_test_changes=False, model=None, evaluator=None, max_attempts=None, "
    "max_steps=None, max_tokens=None, max_cost=None, settings=None"
)
SIGNATURES = {
    "run": f"({TASK}, apply=False, evidence=False, race=None, images=(), second_opinion=None)",
    "verify": "(*, root=None, base='HEAD', staged=False, checks=(), targets=(), "
    "allow_test_changes=False, evidence=False, settings=None, second_opinion=None, task=None, "
    "model=None)",
    "Session": f"({TASK}, approval=None, race=None, images=(), second_opinion=None)",
    "Session.task": "property",
    "Session.events": "(self)",
    "Session.next_action": "(self)",
    "Session.approve": "(self)",
    "Session.reject": "(self, feedback='')",
    "Session.answer": "(self, text)",
    "Session.follow_up": "(self, text, images=(), *, edit=False)",
    "Session.moments": "(self)",
    "Session.rewind": "(self, seq)",
    "Session.reject_hunks": "(self, paths=())",
    "Session.unreject": "(self)",
    "Session.set_model": "(self, model)",
    "Session.second_opinion": "(self, action='ask')",
    "Session.cancel": "(self)",
    "Session.result": "(self)",
    "Session.apply": "(self, *, force=False)",
    "Session.install": "(self)",
    "Session.test_changes": "(self)",
    "Session.evidence": "(self)",
    "Session.agree": "(self)",
    "Session.close": "(self)",
    "Toolbox": "(task=None, *, root=None, file=None, checks=(), cases=(), targets=(), "
    "allow_test_changes=False, evaluator=None, max_attempts=None, settings=None)",
    "Toolbox.anthropic_tools": "()",
    "Toolbox.openai_tools": "()",
    "Toolbox.tools": "(self, api)",
    "Toolbox.instructions": "property",
    "Toolbox.call": "(self, name, arguments=None)",
    "Toolbox.result": "(self)",
    "Toolbox.apply": "(self, *, force=False)",
    "Toolbox.install": "(self)",
    "Toolbox.test_changes": "(self)",
    "Toolbox.evidence": "(self)",
    "Toolbox.agree": "(self)",
    "Toolbox.close": "(self)",
    "Result.passed": "property",
    "Result.as_dict": "(self)",
    "DraftFiles.read": "(self, path)",
    "Evaluation": "(passed, score=None, feedback='')",
}
FIELDS = {
    "Result": "task outcome reason evidence isolation checks summary diff applied attempts "
    "warnings usage stale files agreed protection flaky unread hunks evidence_seconds "
    "other_drafts install second_opinion fails_without",
    "SecondOpinion": "status reason failures diff stale dismissed kept",
    "HunkEvidence": "path line support tests survivors special_cased note kind start old new "
    "uncovered",
    "Survivor": "line change",
    "CheckResult": "name status exit_code summary score failures artifacts denial",
    "Denial": "message setting value action",
    "Failure": "id path line message preexisting",
    "Attempt": "status summary score",
    "Usage": "input_tokens output_tokens cached_tokens cost",
    "Moment": "seq kind text",
    "Event": "kind text action",
    "Action": "name arguments reasoning",
    "ToolResult": "text is_error task outcome images",
    "Evaluation": "passed score feedback",
    "DraftFiles": "root paths changed",
}


def spelt(member):
    if isinstance(member, property):
        return "property"
    parameters = inspect.signature(member).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def test_the_names():
    others = {"run", "verify", "Session", "Toolbox", "AssayError", "SetupError", "__version__"}

    assert set(assay.__all__) == FIELDS.keys() | others
    assert issubclass(assay.SetupError, assay.AssayError)
    with pytest.raises(AttributeError, match="Engine"):
        assay.Engine  # noqa: B018


def test_the_signatures():
    found = {name: spelt(getattr(assay, name)) for name in SIGNATURES if "." not in name}
    for name in ("Session", "Toolbox", *FIELDS):
        kind = getattr(assay, name)
        for attribute, member in inspect.getmembers(kind):
            if attribute[0] != "_" and (callable(member) or isinstance(member, property)):
                found[f"{name}.{attribute}"] = spelt(member)

    assert found == SIGNATURES


@pytest.mark.parametrize("name", FIELDS)
def test_the_records_are_frozen_and_keep_their_fields(name):
    kind = getattr(assay, name)

    assert [f.name for f in dataclasses.fields(kind) if f.name[0] != "_"] == FIELDS[name].split()
    assert kind.__dataclass_params__.frozen


def test_importing_it_imports_nothing_else():
    script = "import sys; had = set(sys.modules); import assay; print(*set(sys.modules) - had)"

    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout

    assert set(loaded.split()) == {"assay", "assay.version"}
