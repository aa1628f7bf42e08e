"""Running one session from its seed."""

import asyncio
from random import Random
from unittest.mock import patch

from lsprotocol import converters

from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.simulation.clock import SimulatedLoop
from tests.simulation.session import Session
from tests.simulation.stand_ins import Puppet, printing_check
from tests.support.projects import write

_STEPS = 100
_SIMULATED_SECONDS = 3600
_CONVERTER = converters.get_converter()
"""Building one takes a fifth of a session's time."""
_SETTINGS = '[[checks]]\nname = "print"\nrun = "echo"\n'
_ENVIRONMENT = {"ASSAY_PROVIDER": "openai", "ASSAY_BASE_URL": "http://unused.invalid"}


def simulate(folder, seed, tally):
    """Raises AssertionError, with the session's story as a note, if a property fails."""
    root = write(folder / str(seed), {"assay.toml": _SETTINGS})
    Trust(root).trust(load_settings(root).settings.checks)
    random, model, story = Random(seed), Puppet(), []

    async def connect(_):
        return model

    async def main():
        session = Session(root, random, model, tally, story)
        running, errors = asyncio.current_task(), []

        def crashed(_, context):
            errors.append(context.get("exception") or AssertionError(context["message"]))
            if len(errors) == 1:
                running.cancel()

        asyncio.get_running_loop().set_exception_handler(crashed)
        try:
            async with asyncio.timeout(_SIMULATED_SECONDS):
                await session.run(_STEPS)
        finally:
            if errors:
                raise errors[0]

    with (
        patch.dict("os.environ", _ENVIRONMENT | {"ASSAY_MODEL": "puppet"}),
        patch("assay.engine.worker.connect", connect),
        patch("assay.verify.verifier.check_job", printing_check(random)),
        patch.object(converters, "get_converter", lambda: _CONVERTER),
        asyncio.Runner(loop_factory=lambda: SimulatedLoop(random)) as runner,
    ):
        try:
            runner.run(main())
        except Exception as error:
            error.add_note("\n".join([*story, f"Replay it with ASSAY_TEST_SEED={seed}."]))
            raise
