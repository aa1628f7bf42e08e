"""Running the checks, or some of their tests, to inform the model."""

from assay.agent import attempts, prompts
from assay.agent.tool import Effect, Many, tool
from assay.agent.workbench import Workbench
from assay.core.text import one_line


async def _has_checks(bench: Workbench) -> bool:
    return bool(bench.task.setup.requirements and bench.task.setup.requirements.has_checks)


@tool(
    Effect.RUNS,
    "Asking for the checks",
    "Run the project's checks on the draft and report their failures. tests, a list of test files "
    "or ids, runs only those, which is quicker.",
    usable=_has_checks,
)
async def run_checks(bench: Workbench, tests: Many[str] = ()) -> str:
    if not tests:
        return await attempts.run_checks(bench)
    bench.task.doing(f"Running {one_line(', '.join(tests))}")
    results = await bench.verifier.try_tests(await bench.task.live.view(), tests)
    if results is None:
        whole = await attempts.run_checks(bench)
        return f"These checks cannot run single tests, so all of them ran.\n{whole}"
    if not results:
        return "No test matches those names. Name a test file, or a test's id as failures give it."
    await bench.files()
    shown = [result.redacted(bench.secrets.redact) for result in results]
    summary = "; ".join(f"{result.name}: {result.summary}" for result in shown)
    return f"Only those tests ran, so this is no verdict. {summary}." + prompts.failures(
        shown, bench.room
    )
