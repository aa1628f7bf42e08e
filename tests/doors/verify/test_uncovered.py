"""Lines that no test runs, as the user and the agent hear of them. The turns are model-written."""

import asyncio

import pytest

from tests.doors.verify.conftest import CART, DISCOUNTED, NEW_TEST, TESTS
from tests.support.calc import edit, finish, plan, read
from tests.support.endpoint import Gate, call, say, status
from tests.support.projects import write

pytestmark = pytest.mark.slow

DISCOUNT = [read("cart.py"), plan(), edit(CART, DISCOUNTED, "cart.py"), finish("Add a discount")]
TEST_IT = [read("test_cart.py"), edit(TESTS, TESTS + NEW_TEST, "test_cart.py")]
FAIL = [read("test_cart.py"), edit(TESTS, TESTS + NEW_TEST.replace("140", "1"), "test_cart.py")]


@pytest.fixture(autouse=True)
def _scripts_the_notice(endpoint):
    endpoint.scripts_the_notice = True


def test_the_json_the_report_and_github_name_runs_of_lines(cart, assay, tmp_path):
    source = DISCOUNTED.replace("        return", "        print('big')\n        return")
    write(cart, {"cart.py": source, "NEWS.md": "Discounts.\n"})
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}

    news, code = assay.json("verify", "--evidence")["hunks"]
    printed = assay("verify", "--evidence", env=env).stdout

    assert code["uncovered"] == [3, 4] and not news.get("uncovered")
    assert "  No test runs lines 3-4." in printed
    assert (
        "::warning file=cart.py,line=3,endLine=4,title=Assay%3A a test is missing"
        "::No test runs lines 3-4.\n"
    ) in printed
    assert "No test runs lines 3-4." in (tmp_path / "summary").read_text()


def test_the_agent_is_told_and_adds_the_test(cart, endpoint, assay):
    endpoint.script(DISCOUNT, [*TEST_IT, finish("Add a discount, with a test")])

    result = assay.json("run", "Discount", "--evidence")

    assert "line 3 of cart.py" in endpoint.requests[1].last
    assert (result["outcome"], result["summary"]) == ("passed", "Add a discount, with a test")
    assert result["hunks"][0]["uncovered"] == []


def test_it_may_finish_again_and_is_not_told_again_later(cart, endpoint, assay):
    endpoint.script(DISCOUNT, say("It is trivial."))
    first = assay.json("run", "Discount")
    assert (first["outcome"], len(first["attempts"])) == ("passed", 1)
    assert first["summary"] == "Add a discount\n\nIt is trivial."

    endpoint.script([edit("- 10", "- 20", "cart.py"), finish()])
    assert assay.json("resume", first["task"], "--follow-up", "Make it 20")["outcome"] == "passed"
    assert len(endpoint.requests) == 3


@pytest.mark.parametrize(
    ("turns", "is_taken_back"),
    [
        ([status(400)], False),
        ([status(503)], False),
        ([[*FAIL, finish()], [call("give_up", reason="It is off by 139.")]], True),
        ([FAIL, status(400)], True),
    ],
    ids=["refused", "unavailable", "gives up", "fails half-way"],
)
def test_whatever_follows_the_task_ends_as_its_pass(cart, endpoint, assay, turns, is_taken_back):
    endpoint.script(DISCOUNT, *turns)

    result = assay.json("run", "Discount", "--apply")

    assert (result["outcome"], result["exit"], result["summary"]) == ("passed", 0, "Add a discount")
    assert [(cart / name).read_text() for name in ("cart.py", "test_cart.py")] == [
        DISCOUNTED,
        TESTS,
    ]
    assert bool(result["warnings"]) == is_taken_back
    assert len(endpoint.requests) == 1 + len(turns)


@pytest.mark.parametrize("setting", ["evidence_seconds = 0", "max_steps = 1", "max_attempts = 1"])
def test_it_is_not_told_without_evidence_or_past_a_limit(cart, endpoint, assay, setting):
    write(cart, {"assay.toml": f"{setting}\n{(cart / 'assay.toml').read_text()}"})
    endpoint.script(DISCOUNT)

    assert assay.json("run", "Discount")["outcome"] == "passed"
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("then", ["accept", "cancel"])
async def test_the_user_has_the_pass_meanwhile_and_keeps_it(cart, endpoint, launch, then):
    endpoint.script(DISCOUNT, held := Gate(FAIL), status(400))
    editor = await launch()
    editor.open("cart.py")
    await editor.do("start", "Discount")
    await asyncio.to_thread(held.reached.wait, 60)
    await editor.until(lambda: editor.task["label"] == "passed")

    if then == "accept":
        await editor.accept(*editor.hunks)
        held.open()
    else:
        await editor.do("cancel")
    await editor.ended()

    assert editor.task["outcome"] == "passed"
    assert [hunk["path"] for hunk in editor.hunks] == ([] if then == "accept" else ["cart.py"])
    if then == "cancel":
        await editor.until(lambda: editor.hunks[0].get("uncovered") == [3])
        assert "run line 3, which no test runs yet" in editor.hunks[0]["missing_test"]
