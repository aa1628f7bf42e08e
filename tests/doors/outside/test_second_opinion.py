"""A second opinion from an external agent."""

import pytest

from tests.doors.verify.test_second_opinion import NARROW, TASK, failing, writes
from tests.support.calc import BUG, SOURCE, finish
from tests.support.programs import need
from tests.support.projects import write

pytestmark = pytest.mark.slow


def test_it_cannot_read_the_change_with_its_own_tools(calc, agent, assay, tmp_path_factory):
    need("bwrap")
    write(calc, {"calc.py": SOURCE.replace(BUG, NARROW)})
    seen = tmp_path_factory.mktemp("seen") / "seen"
    prying = f"(cat calc.py {calc}/calc.py; git -C {calc} diff) > {seen}"
    agent.script([("shell", prying), *writes(), finish()])
    command = ("verify", "--second-opinion", "--task", TASK, "--agent", agent.command)

    assert failing(assay.json(*command)["second_opinion"]) == ["test_negative"]
    assert seen.read_text() == SOURCE

    unconfined = assay.json(*command, env={"ASSAY_ISOLATION": "mirror"})["second_opinion"]
    assert unconfined["status"] == "unknown" and len(agent.heard("prompt")) == 1
