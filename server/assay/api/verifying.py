"""`assay.verify`: the verdict on a change that is already in the files."""

import asyncio
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from assay.api.background import Background
from assay.api.options import Entries, PathLike, Texts, read_options
from assay.engine.engine import Engine
from assay.engine.result import Result, change_result
from assay.engine.verifying import Inquiry, verify_change


def verify(
    *,
    root: PathLike | None = None,
    base: str = "HEAD",
    staged: bool = False,
    checks: Entries = (),
    targets: Texts = (),
    allow_test_changes: bool = False,
    evidence: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Result:
    """Judge the files, or the index, against `base`. It needs no model and writes nothing.

    Raises SetupError if the checks cannot be run.
    """
    folder, order = read_options({**locals(), "task": "Verify the change"})
    engine = Engine(lambda event: None)

    async def judged() -> Result:
        inquiry = Inquiry(str(base), staged, order.standard, order.settings)
        change = await verify_change(engine.project(folder), inquiry)
        if evidence:
            await change.weigh()
        return await asyncio.to_thread(change_result, change)

    with closing(Background(engine)) as background:
        return background.wait(judged)
