import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.endpoint.turns import Call, Say


class ScriptedAgent:
    """A turn is a list of model-written calls and words, and of steps that `acp_agent.py` has."""

    def __init__(self, folder):
        self._folder = folder
        script = Path(__file__).with_name("acp_agent.py")
        self.command = shlex.join([sys.executable, "-I", "-S", str(script), str(folder)])

    def script(self, *turns):
        (self._folder / "turns").write_text(json.dumps([[*map(_step, turn)] for turn in turns]))

    def heard(self, kind):
        entries = map(json.loads, (self._folder / "log").read_text().splitlines())
        return [entry[kind] for entry in entries if kind in entry]


def _step(step):
    if isinstance(step, Call):
        return ("call", step.name, step.arguments)
    return ("say", step.text) if isinstance(step, Say) else step


@pytest.fixture
def agent(tmp_path_factory):
    return ScriptedAgent(tmp_path_factory.mktemp("agent"))
