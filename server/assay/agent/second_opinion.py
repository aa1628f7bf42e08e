"""The role of a second opinion's conversation: its prompt, and tools that cannot show the change.

It works on a copy of the base. Any program that ran for it could read the real files, git or a
build. So it gets no commands, web pages or MCP servers, and no text that a test run has printed.
"""

import builtins
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from assay.agent import prompts
from assay.agent.tool import Effect, Many, tool
from assay.agent.tools.registry import TOOLS
from assay.agent.workbench import Role, Workbench
from assay.core.ids import TestId
from assay.core.text import listed
from assay.ecosystems.base.results import Failure
from assay.task.task import Task
from assay.verdicts.opinion.causes import exception_of, is_named_in
from assay.verdicts.opinion.records import Opinion, WrittenTests

SYSTEM = f"""\
You write tests for a task that somebody else carries out. You see the task, and the project as \
it is before their change. You never see that change. Your tests will be run on it, to find out \
whether it does all that the task asks.

1. Read the code that the task is about, and the tests beside it, whose style and runner you follow.
2. Call set_plan, and list the cases: every example in the task, its edge cases, and the \
neighbours of the reported case, which a fix that is too narrow would miss.
3. Write them in a new test file, where the project's runner will find it. Give each case its own \
small test. Only tests that fail now, and that every correct solution would pass, are of use.
4. Call finish.

Assert only what the task says or plainly implies. Where it leaves a choice open, such as the \
words of a message, accept every reasonable one. Use only names that exist already or that the \
task gives, and test through the public interface. Use no clock, network or chance. Do not carry \
out the task: any change to a file that is not a test is dropped. If the task asks for nothing \
that a test could show, call give_up and say why.

{prompts.UNTRUSTED}"""

_BEGIN = (
    "Do not carry out this task. Write tests of what it asks. Reply with tool calls: read, call "
    "set_plan, write the tests, and then call finish."
)
_DISAGREES = """\
A second opinion disagrees with this change. A separate conversation saw the task and the old \
code, but not the change, and wrote the tests below. They are not in the draft. These fail:
{failures}
The tests:
{diff}
They may be wrong. If the task asks for what a test expects, fix the code and add such a test. If \
it does not, change nothing and say why in your summary. Then call finish."""
TAKEN_BACK = (
    "Your edits after the second opinion did not pass the checks, so they were taken back. Read a "
    "file again before you edit it."
)
_ROOM = 12_000
_ON_THE_COPY = (
    *("read_file", "list_files", "search", "find_symbol", "use_skill", "set_plan"),
    *("edit_file", "write_file", "delete_file", "move_file", "give_up"),
)
_FINISH = "Hand in your tests, which ends your work. summary says what they cover."

OnBase = Callable[[Sequence[WrittenTests]], Awaitable[Mapping[TestId, Failure | None]]]


def writer_role(on_base: OnBase, is_test: Callable[[str], bool], hidden: Sequence[Path]) -> Role:
    @tool(
        Effect.RUNS,
        "Running the new tests",
        "Run all the tests that you have written, on the project as it is before the change. You "
        "learn how each one ended, but none of its output.",
    )
    async def run_checks(bench: Workbench, tests: Many[str] = ()) -> str:
        if not (written := written_tests(bench.task, is_test)):
            return "You have written no test file yet. Name it as the project names its tests."
        lines = sorted({_ended(*each, written) for each in (await on_base(written)).items()})
        if others := sorted(bench.task.draft.texts.keys() - {each.path for each in written}):
            lines.append(f"Your changes to {listed(others)} are dropped. Only tests are kept.")
        return "\n".join(lines) or "The checks ran none of your tests. Check the file's place."

    tools = {name: TOOLS[name] for name in _ON_THE_COPY}
    tools |= {"run_checks": run_checks, "finish": replace(TOOLS["finish"], description=_FINISH)}
    return Role(SYSTEM, _BEGIN, tools, tuple(hidden))


def written_tests(task: Task, is_test: Callable[[str], bool]) -> list[WrittenTests]:
    """The test files of the draft. Any other file could replace the change that is to be tested."""
    draft, found = task.draft, []
    for path, lines in sorted(draft.texts.items()):
        if lines is not None and is_test(path):
            old = draft.files[path].live if path in draft.files else None
            found.append(WrittenTests(path, None if old is None else "".join(old), "".join(lines)))
    return found


def _ended(test: TestId, failure: Failure | None, written: Sequence[WrittenTests]) -> str:
    """Made only of fixed words and the model's own, since a run can read the change."""
    is_own_word = any(is_named_in(each.new, test.name) for each in written)
    name = test.name if is_own_word else "A test"
    if failure is None:
        return f"{name} passes already, so it will not be used."
    raised = exception_of(failure)
    error = raised if raised and raised in vars(builtins) else "an error"
    if failure.did_not_load:
        return f"A file does not load, with {error}. That is right only if the task adds a name."
    return f"{name} fails {f'with {error}' if raised else 'an assertion'}."


def disagreement(opinion: Opinion) -> str:
    """What the agent that made the change is told."""
    failures = "\n\n".join(f"{f.id}: {f.message}\n{f.detail}".strip() for f in opinion.failures)
    return _DISAGREES.format(
        failures=prompts.data(failures, _ROOM), diff=prompts.data(opinion.diff, _ROOM)
    )
