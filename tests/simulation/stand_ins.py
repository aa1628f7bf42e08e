"""The simulation's model and check."""

import asyncio
import json
from itertools import count

from assay.models.conversation import Reply, ToolCall
from assay.runners.results import Failure
from assay.verdicts.scheduler import Job, Run
from assay.verdicts.verdict import CheckResult, CheckStatus
from tests.simulation.desk import read_disk
from tests.simulation.texts import with_lf


class Puppet:
    """A model that waits for its next turn: a function that returns the calls to make."""

    def __init__(self):
        self.turns = asyncio.Queue()
        self.on_request = lambda: None
        self._numbers = count()
        self._asked = False
        self.others = {}
        """Further models, each by the objective of the task that it serves."""

    @property
    def waiting(self):
        return self._asked and self.turns.empty()

    async def uses_tools(self):
        return True

    async def context_window(self):
        return 1_000_000

    async def reply(self, request, on_retry, on_delta=None):
        for objective, other in self.others.items():
            if objective in request.messages[0].text:
                return await other.reply(request, on_retry)
        self.on_request()
        self._asked = True
        try:
            calls = (await self.turns.get())()
        finally:
            self._asked = False
        return Reply(calls=tuple(ToolCall(f"c{next(self._numbers)}", *call) for call in calls))

    async def close(self):
        pass


def printed(files):
    """What the check prints of the files that it ran on."""
    return json.dumps({p: with_lf(text) for p, text in sorted(files.items()) if text is not None})


def printing_check(random):
    """Takes the place of `check_job`. Like a real check, it reads the disk during its run."""

    async def execute(snapshot, on_start):
        on_start()
        await asyncio.sleep(random.choice((0, 0.01, 0.1)))
        changes = {p: c and c.data.decode() for p, c in snapshot.changes.items()}
        output = printed(read_disk(snapshot.root) | changes)
        await asyncio.sleep(random.choice((0, 0.01, 0.3)))
        if len(output) % 3:
            return Run(CheckResult("print", CheckStatus.PASSED, 0, output=output))
        failures = (Failure("length", "It is a multiple of three."),)
        return Run(CheckResult("print", CheckStatus.FAILED, 1, failures, output=output))

    return lambda isolation, check, scheduler: Job(check.name, execute, check.name, check)
