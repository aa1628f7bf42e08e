"""The role of a second opinion's conversation: its prompt, and tools that cannot show the change.

It works on a copy of the base, and gets no web pages or MCP servers. It gets commands, and what a
test run has printed, only where the sandbox can hide the real files, git and builds from them.
"""

import asyncio
import builtins
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from assay.agent import prompts
from assay.agent.failures import cut
from assay.agent.tool import Effect, Many, ToolOutcome, tool
from assay.agent.tools.registry import TOOLS
from assay.agent.workbench import Role, Workbench
from assay.core.ids import TestId
from assay.core.text import listed, one_line
from assay.ecosystems.base.results import Failure
from assay.task.task import Task
from assay.verdicts.opinion.causes import exception_of
from assay.verdicts.opinion.records import Opinion, WrittenTests
from assay.verdicts.opinion.trial import TIMED_OUT, Trial
from assay.verdicts.opinion.written import is_named_in, traceback_of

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
_DOES_NOT_LOAD = "A file does not load{how}. That is right only if the task adds a name."
_ROOM, _MESSAGE_ROOM, _TRACEBACK_ROOM = 12_000, 300, 1200
_STANDARD_ERRORS = {*vars(builtins), "ReferenceError", "RangeError", "ENOENT", "panic"}
_NOISE = re.compile(r"(?m)^(?: \+ +(?:where|and) .*|(?:E )?[ ~^]*)(?:\n|\Z)| at 0x[0-9a-f]+")
"""pytest's account of each part of an expression, underlining, and addresses."""
_ON_THE_COPY = (
    *("read_file", "list_files", "search", "find_symbol", "use_skill", "set_plan"),
    *("edit_file", "write_file", "delete_file", "move_file", "give_up"),
)
"""Listed by name, so that a new tool cannot show the change by being offered here."""
_FINISH = "Hand in your tests, which ends your work. summary says what they cover."

OnBase = Callable[[Sequence[WrittenTests]], Awaitable[Mapping[TestId, Failure | None]]]


def writer_role(
    trial: Trial,
    on_copy: OnBase | None,
    hidden: Sequence[Path],
    root: Path,
) -> Role:
    """`on_copy` is given only if it, and the workbench's isolation, cannot see the change."""
    is_test = trial.change.guard.is_test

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
        shown = bool(on_copy)
        if not _any_ran(ended):
            # They may need a build, which the copy lacks.
            on_base = await trial.on_base(written)
            if _any_ran(on_base) or not ended:
                ended, shown = on_base, False
        failures = [f for t, f in ended.items() if f and shown and t is not TIMED_OUT]
        brief = [(t, f) for t, f in ended.items() if f not in failures]
        said = await asyncio.to_thread(lambda: {_ended(*e, written, trial.base_has) for e in brief})
        lines = sorted(said) if ended else [_NONE_RAN]
        if any(failure.did_not_load for failure in failures):
            lines.append(_DOES_NOT_LOAD.format(how=""))
        if others := sorted(bench.task.draft.texts.keys() - {each.path for each in written}):
            lines.append(f"Your changes to {listed(others)} are dropped. Only tests are kept.")
        if failures:
            lines.append(
                prompts.data(_account(failures, is_test, bench.secrets.redact), bench.room)
            )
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


def _account(
    failures: Sequence[Failure], is_test: Callable[[str], bool], hide: Callable[[str], str]
) -> str:
    """A line for each test, and one traceback for each place in the code that raises an error."""
    lines = []
    tracebacks: dict[object, str] = {}
    for failure in failures:
        raised, name = exception_of(failure), one_line(hide(failure.test.title), 120)
        message = one_line(_NOISE.sub("", hide(failure.message)), _MESSAGE_ROOM)
        place = f" at {failure.path}:{failure.line}" if failure.path and failure.line else ""
        if failure.did_not_load:
            name, how = failure.path or name, f"does not load{place}"
        else:
            how = f"fails with {raised}{place}" if raised else "fails an assertion"
            repeated = rf"^(?:Error: )?[\w.]*(?:AssertionError|{raised})(?: \[\w+\])?(?:: |$)"
            message = re.sub(repeated, "", message)
        lines.append(f"{name} {how}: {message}" if message else f"{name} {how}.")
        traceback = _NOISE.sub("", hide(traceback_of(failure))).strip()
        is_in_code = raised and not (failure.path and is_test(failure.path))
        if (is_in_code or failure.did_not_load) and "\n" in traceback:
            said = f"\nThe traceback of {name}:\n{cut(traceback, _TRACEBACK_ROOM)}"
            tracebacks.setdefault((raised, place), said)
    return "\n".join([*lines, *tracebacks.values()])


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


def _ended(
    test: TestId,
    failure: Failure | None,
    written: Sequence[WrittenTests],
    base_has: Callable[[str], bool],
) -> str:
    """Made only of words that the model could have read, since a run can read the change."""
    if test is TIMED_OUT:
        return _TIMED_OUT

    def is_own(word: str) -> bool:
        return any(is_named_in(each.new, word) for each in written)

    name = next(filter(is_own, [test.name, *reversed(test.path[1:])]), "A test")
    if failure is None:
        return f"{name} passes already, so it will not be used."
    raised = exception_of(failure)
    is_known = raised and (raised in _STANDARD_ERRORS or is_own(raised) or base_has(raised))
    how = f" with {raised if is_known else 'an error'}"
    if failure.did_not_load:
        return _DOES_NOT_LOAD.format(how=f",{how}" if raised else "")
    return f"{name} fails{how if raised else ' an assertion'}."


def disagreement(opinion: Opinion) -> str:
    """What the agent that made the change is told."""
    failures = "\n\n".join(f"{f.id}: {f.message}\n{f.detail}".strip() for f in opinion.failures)
    return _DISAGREES.format(
        failures=prompts.data(failures, _ROOM), diff=prompts.data(opinion.diff, _ROOM)
    )
