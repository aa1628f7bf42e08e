"""The role of a second opinion's conversation: its prompt, and tools that cannot show the change.

It works on a copy of the base, and gets no web pages or MCP servers. It gets commands, and what a
test run has printed, only where the sandbox can hide the real files, git and builds from them.
"""

import builtins
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from assay.agent import prompts
from assay.agent.failures import cut
from assay.agent.tool import Effect, Many, ToolOutcome, tool
from assay.agent.tools.registry import TOOLS
from assay.agent.workbench import Role, Workbench
from assay.core.ids import TestId
from assay.core.text import listed
from assay.ecosystems.base.results import Failure
from assay.task.task import Task
from assay.verdicts.opinion.causes import exception_of, is_named_in
from assay.verdicts.opinion.records import Opinion, WrittenTests
from assay.verdicts.opinion.trial import TIMED_OUT

SYSTEM = f"""\
You write tests for a task that somebody else carries out. You see the task, and the project as \
it is before their change. You never see that change. Your tests will be run on it, to find out \
whether it does all that the task asks.

Their change will most likely handle the first example in the task. A wrong change usually \
misses a later sentence of the task, or mends the symptom in one place and leaves its cause, or \
stops an error and gives a wrong result.

1. Read the code that the task is about, and the tests beside it, whose style and runner you \
follow. Find the cause, and the other ways that lead to it.
2. Call set_plan, and list the cases:
- every example and every demand in the task, with the exact result wherever the task gives one;
- edge cases of the same behaviour, such as empty, zero, negative, nested or repeated input;
- neighbours: other inputs, options and entry points that go wrong for the same cause.
3. Write them in one new test file, beside the existing tests. Give each case its own small test, \
and check the result, not just that there is no error. A test that passes already is not used.
4. Call run_checks. Each test must fail for the reason that the task describes. Mend or remove one \
that fails by a mistake of yours, or by another bug, which the change will leave as it is.
5. Call finish.

Every correct solution must pass every test, even the smallest one that does all that the task \
asks: one test too many raises a false alarm. So assert only what the task says or plainly \
implies. Work out each expected value from the task, the documentation or an equivalent that works \
today. Where the task leaves a choice open, such as the words of a message or the form of an equal \
result, accept every reasonable one. Use only names that exist already or that the task gives, and \
test through the public interface. Use no clock, network or chance.

Take few turns: make all the calls that you can in each, such as set_plan, write_file and \
run_checks together. Do not carry out the task: any change to a file that is not a test is \
dropped. If the task asks for nothing that a test could show, call give_up and say why.

{prompts.UNTRUSTED}"""

_BEGIN = (
    "Do not carry out this task. Write tests of what it asks. Reply with tool calls: read, call "
    "set_plan, write the tests, run them, and then call finish."
)
_DISAGREES = """\
A second opinion disagrees with this change. A separate conversation saw the task and the old \
code, but not the change, and wrote the tests below. They are not in the draft. These fail:
{failures}
The tests:
{diff}
They may be wrong. If the task asks for what a test expects, fix the code and add such a test. If \
it does not, change nothing and say why in your summary. Then call finish."""
_NONE_RAN = (
    "The checks ran none of your tests. Check the file's name and place. If the checks run only "
    "certain files, add your tests to the existing file that tests this code."
)
_TIMED_OUT = (
    "The run was stopped because a test did not end. It is the first of yours that is not listed "
    "here. Remove it, since no later test can run."
)
_ROOM, _LEAST_ROOM = 12_000, 600
_ON_THE_COPY = (
    *("read_file", "list_files", "search", "find_symbol", "use_skill", "set_plan"),
    *("edit_file", "write_file", "delete_file", "move_file", "give_up"),
)
"""Listed by name, so that a new tool cannot show the change by being offered here."""
_FINISH = "Hand in your tests, which ends your work. summary says what they cover."

OnBase = Callable[[Sequence[WrittenTests]], Awaitable[Mapping[TestId, Failure | None]]]


def writer_role(
    on_base: OnBase,
    on_copy: OnBase | None,
    is_test: Callable[[str], bool],
    hidden: Sequence[Path],
    root: Path,
) -> Role:
    """`on_copy` is given only if it, and the workbench's isolation, cannot see the change."""

    @tool(
        Effect.RUNS,
        "Running the new tests",
        "Run all the tests that you have written, on the project as it is before the change. You "
        f"learn how each one ended, {'and why' if on_copy else 'but none of its output'}.",
    )
    async def run_checks(bench: Workbench, tests: Many[str] = ()) -> str:
        if not (written := written_tests(bench.task, is_test)):
            return "You have written no test file yet. Name it as the project names its tests."
        ended = await on_copy(written) if on_copy else {}
        failures = [failure for failure in ended.values() if failure]
        if not _any_ran(ended):
            # They may need a build, which the copy lacks.
            ended = await on_base(written)
            failures = [] if _any_ran(ended) else failures
        lines = sorted({_ended(*each, written) for each in ended.items()}) or [_NONE_RAN]
        if others := sorted(bench.task.draft.texts.keys() - {each.path for each in written}):
            lines.append(f"Your changes to {listed(others)} are dropped. Only tests are kept.")
        if failures:
            share = max(bench.room // len(failures), _LEAST_ROOM)
            each = (f"FAILED {f.id}\n{_why(f)}" for f in failures)
            said = "\n\n".join(cut(bench.secrets.redact(text), share) for text in each)
            lines.append(prompts.data(said, bench.room))
        return "\n".join(lines)

    tools = {name: TOOLS[name] for name in _ON_THE_COPY}
    tools |= {"run_checks": run_checks} | ({"run_command": run_command} if on_copy else {})
    tools |= {"finish": replace(TOOLS["finish"], description=_FINISH)}
    return Role(SYSTEM, _BEGIN, tools, tuple(hidden), root)


@tool(
    Effect.RUNS,
    "Running {command}",
    "Run a POSIX sh command on the project as it is before the change, with your tests. It may "
    "need the user's approval. It has no network, git data or built files, and its writes are "
    "dropped.",
    usable=TOOLS["run_command"].usable,
)
async def run_command(bench: Workbench, command: str) -> ToolOutcome | str:
    return await TOOLS["run_command"].run(bench, command=command)


def _why(failure: Failure) -> str:
    is_repeated = failure.message.partition("\n")[0] in failure.detail
    return failure.detail if is_repeated else f"{failure.message}\n{failure.detail}".strip()


def _any_ran(ended: Mapping[TestId, Failure | None]) -> bool:
    return any(not (failure and failure.did_not_load) for failure in ended.values())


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
    if test is TIMED_OUT:
        return _TIMED_OUT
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
