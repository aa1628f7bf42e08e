"""No descendant outlives its command, and runs do not hold each other up."""

import asyncio
import os
import sys

import pytest

from assay.sandbox.isolation import Isolation
from tests.integration.sandbox.bench import until
from tests.support import projects

ASSAY = """
import asyncio, sys
from pathlib import Path
from tests.integration.sandbox.bench import Bench
asyncio.run(Bench(Path(sys.argv[1]), sys.argv[2]).run(sys.argv[3], {"a": "theirs"}))
"""


def escaping(sleepers):
    """Three children that hold the pipe: plain, deaf to signals, and a daemon with no variables."""
    sleep = sleepers.command
    daemon = f"import os; os.setsid(); os.fork() or os.execvpe('sleep', {sleep.split()}, {{}})"
    return f'{sleep} & (trap "" TERM HUP INT; {sleep}) & {sys.executable} -Sc "{daemon}";'


def supervisor_of(sleepers):
    parents = reversed(sleepers.alive()[0].parents())
    return next(each for each in parents if "supervisor.main" in str(each.cmdline()))


async def another_assay(bench, line, pytestconfig):
    return await asyncio.create_subprocess_exec(
        sys.executable, "-c", ASSAY, bench.root, bench.method, line, cwd=pytestconfig.rootpath
    )


async def test_a_timeout(bench, sleepers):
    # On a busy machine, a short limit can pass before the children have started.
    for timeout in (0.5, 2, 8, 32):
        done = await bench.run(f"{escaping(sleepers)} printf started; wait", timeout=timeout)
        assert done.exit_code is None
        assert not sleepers.alive()
        if done.output:
            break
    assert done.output == "started"


async def test_the_commands_own_exit(bench, sleepers, tmp_path):
    line = f"{escaping(sleepers)} until test -e {tmp_path}/s/go; do sleep 0.01; done; exit 3"
    (tmp_path / "s").mkdir()
    run = asyncio.create_task(bench.run(line, scratch=tmp_path / "s"))
    await until(lambda: len(sleepers.alive()) == 3)
    (tmp_path / "s" / "go").touch()
    assert (await run).exit_code == 3
    assert not sleepers.alive()


@pytest.mark.parametrize("how", ["cancel", "cancel twice", "close"])
async def test_a_cancel(bench, sleepers, how):
    run = asyncio.create_task(bench.run(f"{escaping(sleepers)} wait"))
    await until(lambda: len(sleepers.alive()) == 3)
    if how == "close":
        await bench.isolation.close()
    for _ in range({"cancel": 1, "cancel twice": 5, "close": 0}[how]):
        run.cancel()
        await asyncio.sleep(0)
    with pytest.raises(asyncio.CancelledError):
        await run
    assert not sleepers.alive()


async def test_a_cancel_at_any_moment_leaves_the_next_run_right(bench, sleepers):
    projects.write(bench.root, {f"d{n}/f": "x" for n in range(50)})
    await bench.isolation.method()
    for step in range(12):
        run = asyncio.create_task(bench.run(sleepers.command, {"d0/f": "cancelled"}))
        await asyncio.wait([run], timeout=step * 0.008)
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run
        assert not sleepers.alive()
    assert await bench.says("cat */f") == "x" * 50


async def test_assay_killed_outright(bench, sleepers, pytestconfig):
    assay = await another_assay(bench, f"{escaping(sleepers)} wait", pytestconfig)
    await until(lambda: len(sleepers.alive()) == 3)
    layers = [
        word
        for parent in sleepers.alive()[0].parents()
        for word in parent.cmdline()
        if word.endswith("/in/0/draft")
    ]
    assert bool(layers) == (bench.method == "overlay")
    assay.kill()
    await assay.wait()
    await until(lambda: not sleepers.alive())

    await Isolation(bench.root, bench.method).method()
    # Any other Assay on the machine may have been first to sweep, and still be at it.
    await until(lambda: not any(map(os.path.exists, layers)))


async def test_the_supervisor_killed_outright(bench, sleepers):
    run = asyncio.create_task(bench.run(f"{sleepers.command} & wait"))
    await until(sleepers.alive)
    supervisor_of(sleepers).kill()
    assert (await run).exit_code == 137
    assert not sleepers.alive()


async def test_a_supervisor_that_is_asked_to_stop_ends_everything(bench, sleepers):
    run = asyncio.create_task(bench.run(f"{escaping(sleepers)} wait"))
    await until(lambda: len(sleepers.alive()) == 3)
    supervisor_of(sleepers).terminate()
    assert (await run).exit_code == 137
    assert not sleepers.alive()


async def test_a_crash_has_the_exit_code_that_a_shell_gives(bench):
    assert (await bench.run(("sh", "-c", "kill -KILL $$"))).exit_code == 137
    assert (await bench.run("kill 0")).exit_code == 143


@pytest.mark.parametrize("bench", ["overlay", "mirror"], indirect=True)
async def test_hanging_runs_block_no_other(bench, sleepers, pytestconfig):
    projects.write(bench.root, {"a": "live"})
    assay = await another_assay(bench, sleepers.command, pytestconfig)
    baseline = asyncio.create_task(bench.run(sleepers.command))
    try:
        await until(lambda: len(sleepers.alive()) == 2)
        runs = (bench.says("cat a", {"a": str(n)}) for n in range(3))
        assert await asyncio.gather(*runs) == ["0", "1", "2"]
        assert not baseline.done()
    finally:
        assay.kill()
        await assay.wait()
