"""Running one session from its seed, or one scripted story, on simulated time."""

import asyncio
from itertools import count
from random import Random
from unittest.mock import patch

from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.simulation.clock import SimulatedLoop
from tests.simulation.session import Session
from tests.simulation.stand_ins import Puppet, printing_check
from tests.support.projects import write

_STEPS = 100
_SIMULATED_SECONDS = 3600
_SETTINGS = '[[checks]]\nname = "print"\nrun = "echo"\n'
_ENVIRONMENT = {
    "ASSAY_PROVIDER": "openai",
    "ASSAY_BASE_URL": "http://unused.invalid",
    # No command runs here, and probing for a sandbox takes a real process, whose end is never
    # heard on simulated time.
    "ASSAY_ISOLATION": "unprotected",
}


def simulate(folder, seed, tally):
    """Raises AssertionError, with the session's story as a note, if a property fails."""
    random, story = Random(seed), []

    async def session(root, model):
        await Session(root, random, model, tally, story).run(_STEPS)

    try:
        play(folder / str(seed), random, session)
    except Exception as error:
        error.add_note(
            "\n".join([*story, f"Replay it on the same code with ASSAY_TEST_SEED={seed}."])
        )
        raise


def play(folder, random, story):
    """The result of `story(root, model)` in a new project, with `random` deciding every race."""
    root, model = write(folder, {"assay.toml": _SETTINGS}), Puppet()
    Trust(root).trust(load_settings(root).settings.checks)

    async def connect(_):
        return model

    async def main():
        running, errors = asyncio.current_task(), []

        def crashed(_, context):
            errors.append(context.get("exception") or AssertionError(context["message"]))
            if len(errors) == 1:
                running.cancel()

        asyncio.get_running_loop().set_exception_handler(crashed)
        try:
            async with asyncio.timeout(_SIMULATED_SECONDS):
                return await story(root, model)
        finally:
            if errors:
                raise errors[0]

    loop, readings = SimulatedLoop(random), count(1)
    with (
        # The scheduler times runs by this clock, and tells two moments apart by it.
        patch("time.monotonic", lambda: loop.time() + next(readings) * 1e-9),
        patch.dict("os.environ", _ENVIRONMENT | {"ASSAY_MODEL": "puppet"}),
        patch("assay.engine.running.model_choice.connect", connect),
        patch("assay.verdicts.jobs.check_job", printing_check(random)),
        asyncio.Runner(loop_factory=lambda: loop) as runner,
    ):
        return runner.run(main())
