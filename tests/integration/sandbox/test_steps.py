"""A command between its setup and its teardown, under each method."""

import asyncio
import re
import sys

import pytest

from assay.sandbox.command import Command, CommandNotFoundError, Steps
from assay.sandbox.policy.policy import Policy
from tests.integration.sandbox.bench import until
from tests.support.projects import commit_all, tree, write

SERVE = (
    f"{sys.executable} -m http.server --bind 127.0.0.1 18765 & echo $! > pid; "
    "until curl -so /dev/null --noproxy '*' 127.0.0.1:18765; do sleep 0.05; done"
)


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path.resolve() / "outside").mkdir()
    return folder


async def test_the_command_finds_the_setups_build_and_server(bench, outside):
    before = tree(write(bench.root, {"source": "old"}))
    # The teardown can ask the server to go, and see it gone.
    stop = f"kill $(cat pid) && while kill -0 $(cat pid); do sleep 0.01; done; cp built {outside}"

    done = await bench.run(
        "curl -s --noproxy '*' 127.0.0.1:18765/built; echo \" $ASSAY_RUN $URL\"",
        {"source": "new"},
        env={"URL": "db/${ASSAY_RUN}"},
        steps=Steps(f"echo building; cp source built; {SERVE}", stop),
        policy=Policy(writable=(str(outside),)),
    )

    assert re.fullmatch(r"new (assay_\w+) db/\1\n", done.output)
    assert (done.exit_code, done.setup_failure, done.teardown_failure) == (0, None, None)
    assert "building" in done.steps.setup_output and "GET /built" in done.steps.server_output
    assert ((outside / "built").read_text(), tree(bench.root)) == ("new", before)
    assert (await bench.says("echo $ASSAY_RUN")) not in done.output


async def test_a_failed_setup_stops_the_command_but_not_the_teardown(bench):
    done = await bench.run("echo ran", steps=Steps("echo no; exit 3", "echo left; exit 4"))
    assert (done.exit_code, done.output) == (3, "no\n")
    assert done.setup_failure == "setup exited with status 3"
    assert done.teardown_failure.startswith("teardown exited with status 4")
    assert "left" in done.teardown_failure

    done = await bench.run("echo ran", steps=Steps(("no-such-program",), None))
    assert "no-such-program" in done.output and done.setup_failure
    with pytest.raises(CommandNotFoundError):
        await bench.run(("no-such-program",), steps=Steps("true", None))


@pytest.mark.parametrize("ending", ["timeout", "timeout in setup", "cancel", "limit"])
async def test_the_teardown_follows_every_ending(bench, outside, sleepers, ending):
    hog = f"{sys.executable} -c 'import time; held = b\"x\" * 300_000_000; time.sleep(60)'"
    hangs = f"setsid {sleepers.command} & echo $! > pid; {hog if ending == 'limit' else 'wait'}"
    setup, line = (hangs, "true") if ending == "timeout in setup" else ("true", hangs)
    teardown = f"echo going; grep -qs sleep /proc/$(cat pid)/cmdline || echo gone > {outside}/said"
    command = Command(
        line,
        2 if "timeout" in ending else 60,
        steps=Steps(setup, teardown),
        policy=Policy(writable=(str(outside),), memory="200MB"),
    )
    running = asyncio.ensure_future(bench.isolation.run(bench.snapshot(), command))
    if ending == "cancel":
        await until(sleepers.alive)
        running.cancel()
    await asyncio.wait([running])

    assert ((outside / "said").read_text(), sleepers.alive()) == ("gone\n", [])
    if ending != "cancel":
        done = running.result()
        assert done.exit_code == (137 if ending == "limit" else None)
        assert bool(done.setup_failure) == (ending == "timeout in setup")


async def test_only_the_commands_own_changes_and_reports_come_back(bench):
    commit_all(write(bench.root, {"generated": "1", "old": "1", "web/kept": "1"}))
    setup = "cd ..; echo 2 > generated; rm old; mkdir data; echo 1 > data/a; echo 1 > log"

    done = await bench.run(
        "echo 2 >> log; echo 2 > data/b; echo 2 > migration; echo 2 > web/report.xml",
        cwd="web",
        steps=Steps(setup, "rm kept report.xml ../migration", run_in=".."),
        capture_changes=True,
        collect="*.xml",
    )

    assert (list(done.changed), done.teardown_failure) == (["migration", "web/report.xml"], None)
    assert done.collected == {"web/report.xml": b"2\n"}


async def test_a_cancel_lets_a_setup_finish_what_the_teardown_must_undo(overlay, outside):
    setup = f"touch {outside}/begun; sleep 0.5; touch made"
    command = Command(
        f"touch {outside}/ran",
        60,
        steps=Steps(setup, f"mv made {outside}"),
        policy=Policy(writable=(str(outside),)),
    )
    running = asyncio.ensure_future(overlay.isolation.run(overlay.snapshot(), command))
    await until((outside / "begun").exists)
    running.cancel()
    await asyncio.wait([running])
    assert (outside / "made").exists()
