"""An external agent resets the project, through Assay's tools or with a shell of its own."""

import pytest

from assay.store.trust import Trust
from tests.support.calc import FIXED, SOURCE, edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.projects import write

pytestmark = pytest.mark.slow

MINE, RESET = "# Mine.\n", "git checkout -- ."


def test_a_reset_through_the_tools_keeps_the_users_work(calc, agent, assay):
    write(calc, {"calc.py": SOURCE + MINE})
    Trust(calc).remember(RESET)
    agent.script([plan(), call("run_command", command=RESET), read(), edit(), finish()])

    result = assay.json("run", "Fix add", "--agent", agent.command, "--apply")

    assert (calc / "calc.py").read_text() == FIXED + MINE
    for told in (result["warnings"], agent.heard("result")):
        assert "uncommitted work in calc.py" in " ".join(told)


@pytest.mark.parametrize("isolation", ["auto", "mirror"])
def test_a_reset_with_its_own_shell_is_stopped_or_named(calc, agent, assay, isolation):
    write(calc, {"calc.py": SOURCE + MINE})
    agent.script([("shell", RESET), plan(), read(), edit(), finish()])

    env = {"ASSAY_ISOLATION": isolation}
    result = assay.json("run", "Fix add", "--agent", agent.command, env=env)

    if result["isolation"] == "overlay":
        assert (calc / "calc.py").read_text() == SOURCE + MINE
    else:
        assert "outside the draft: calc.py" in " ".join(result["warnings"])
