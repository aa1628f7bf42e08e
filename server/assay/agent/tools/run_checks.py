"""Running the checks, or some of their tests, to inform the model."""

from assay.agent import attempts, prompts
from assay.agent.tool import Effect, Many, ToolOutcome, tool
from assay.agent.workbench import Workbench
from assay.core.text import one_line
from assay.task.events import ToolStatus


async def _has_checks(bench: Workbench) -> bool:
    return bool(bench.task.setup.requirements and bench.task.setup.requirements.has_checks)


@tool(
    Effect.RUNS,
    "Asking for the checks",
    "Run the project's checks on the draft and report their failures. tests, a list of test files "
    "or ids, runs only those, which is quicker.",
    usable=_has_checks,
)
async def run_checks(bench: Workbench, tests: Many[str] = ()) -> ToolOutcome | str:
    if not tests:
        return await attempts.run_checks(bench)
    bench.task.doing(f"Running {one_line(', '.join(tests))}")
    results = await bench.verifier.try_tests(await bench.task.live.view(), tests)
    if results is None:
        whole = await attempts.run_checks(bench)
        said = "These checks cannot run single tests, so all of them ran."
        return whole._replace(text=f"{said}\n{whole.text}")
    if not results:
        return "No test matches those names. Name a test file, or a test's id as failures give it."
    await bench.files()
    shown = [result.redacted(bench.secrets.redact) for result in results]
    summary = "; ".join(f"{result.name}: {result.summary}" for result in shown)
    failures = prompts.failures(shown, bench.room)
    return ToolOutcome(
        f"Only those tests ran, so this is no verdict. {summary}.{failures}",
        status=ToolStatus.FAILED if failures else ToolStatus.OK,
        note=summary,
    )
