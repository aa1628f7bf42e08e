"""Which runs are made, kept and ended."""

import asyncio
import socket
import threading
import uuid
from dataclasses import replace

import psutil
import pytest

from assay.config.settings import Check
from assay.core.errors import SetupError
from assay.verdicts import check_job
from assay.verdicts.flaky.repeats import Purpose
from tests.support import projects

GOOD = "grep -q good state"
STATE = {"state": "bad\n"}


def running(word):
    return [
        p for p in psutil.process_iter(["cmdline"]) if word in " ".join(p.info["cmdline"] or ())
    ]


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


async def test_a_cancel_while_a_run_is_being_set_up_leaves_no_folder(task, monkeypatch):
    folders, done, reader = [], threading.Event(), check_job.ResultReader

    def slowly(check, root, folder, *rest):
        folders.append(folder)
        done.wait(0.5)  # Time enough for a cancel that does not wait to remove the folder.
        try:
            return reader(check, root, folder, *rest)
        finally:
            done.set()

    monkeypatch.setattr(check_job, "ResultReader", slowly)
    checking = asyncio.create_task(task.start(STATE, GOOD).verifier.check(task.view))
    await until(lambda: folders)

    checking.cancel()
    await asyncio.wait([checking])

    assert (done.is_set(), folders[0].exists()) == (True, False)


async def test_with_no_checks_nothing_passes(task):
    task.start(STATE).write("state", "good\n")
    for verdict in (await task.verify(), await task.verifier.check(task.view)):
        assert (verdict.status, verdict.repairable) == ("unverified", False)


async def test_a_draft_is_run_once_unless_that_is_asked_for(task):
    task.start(STATE, GOOD).start_baseline()
    task.write("state", "good\n")
    first, second = await asyncio.gather(task.verify(), task.verify())
    task.accept(task.hunks())
    assert first == second == await task.verify()

    runs = task.isolation.fingerprints
    others = 1 + Purpose.EVIDENCE
    assert (len(runs), runs.count(first.fingerprint)) == (others + 1, 1)
    await task.verify(fresh=True)
    await task.verifier.check(task.view)
    assert (len(runs), runs.count(first.fingerprint)) == (others + 2, 2)
    await task.verifier.check(task.view, fresh=True)
    assert (len(runs), runs.count(first.fingerprint)) == (others + 3, 3)
    task.verifier.forget()
    await task.verify()
    assert len(runs) == 2 * others + 4


async def test_the_baseline_follows_the_users_own_edits(task):
    task.start({**STATE, "notes": "a\n"}, GOOD).write("notes", "b\n")
    assert (await task.verify()).status == "failed"
    projects.write(task.root, {"state": "good\n"})
    assert (await task.verify()).evidence == "green_to_green"


@pytest.mark.parametrize("early", [True, False], ids=["before the edit", "at the verdict"])
async def test_saving_an_accepted_hunk_does_not_leak_into_the_baseline(task, early):
    task.start(STATE, GOOD)
    waiting, saved, run = [], asyncio.Event(), task.isolation.run

    async def after_the_save(snapshot, command):
        waiting.append(snapshot)
        await saved.wait()
        return await run(snapshot, command)

    task.isolation.run = after_the_save
    if early:
        task.start_baseline()
        await until(lambda: waiting)
    task.write("state", "good\n")
    verifying = asyncio.create_task(task.verify())
    await until(lambda: len(waiting) == 2)
    task.accept(task.hunks())
    saved.set()
    assert (await verifying).evidence == "red_to_green"
    assert (await task.verify()).evidence == "red_to_green"


async def test_paths_limit_a_check_to_the_changes_that_concern_it(task):
    task.start(STATE, Check("web", "false", paths=("web/",)), Check("c", GOOD, paths=("state",)))
    task.write("notes", "a\n")
    verdict = await task.verify()
    assert (verdict.status, verdict.repairable) == ("unverified", False)

    task.write("state", "good\n")
    task.accept(task.hunks())
    verdict = await task.verify()
    assert verdict.status == "passed"
    assert {c.name: c.status for c in verdict.checks} == {"web": "skipped", "c": "passed"}
    assert (await task.verifier.check(task.view)).status == "failed"


@pytest.mark.parametrize("target", ["*", "web"])
async def test_paths_do_not_hide_a_target(task, target):
    task.start(STATE, Check("web", "false", paths=("web/",)), GOOD, targets=(target,))
    task.write("state", "good\n")
    assert (await task.verify()).status == "failed"


async def test_checks_of_one_name_are_still_two_checks(task):
    task.start(STATE, "true", "false")
    assert (await task.verify()).status == "failed"


async def test_doubt_about_what_a_check_saw_is_beyond_repair(task):
    task.start(STATE, "true")
    run = task.isolation.run

    async def doubted(snapshot, command):
        return replace(await run(snapshot, command), doubt="It imports the original.")

    task.isolation.run = doubted
    verdict = await task.verify()
    assert (verdict.status, verdict.repairable) == ("unverified", False)
    assert verdict.reason == "It imports the original."


@pytest.mark.parametrize("run", ["no-such-runner -q", "A=1 ./no-such-runner", ("no-such-runner",)])
async def test_a_missing_program_is_the_users_to_mend(task, run):
    task.start(STATE, Check("c", run)).write("state", "good\n")
    for attempt in (task.verifier.preflight, task.verify, lambda: task.verifier.check(task.view)):
        with pytest.raises(SetupError, match="no-such-runner"):
            await attempt()


@pytest.mark.parametrize(
    "run", ["cd x && y", "PATH=bin x", "x || true", "$X", "(x)", "exit 1", "own", "./state"]
)
async def test_preflight_objects_only_when_it_is_sure(task, run):
    await task.start({**STATE, "node_modules/.bin/own": ""}, run).verifier.preflight()
    assert task.isolation.fingerprints == []


async def test_a_program_that_the_draft_deletes_is_the_drafts_fault(task):
    task.start({"go": "#!/bin/sh\n"}, "./go")
    (task.root / "go").chmod(0o755)
    task.write("go", None)
    assert (await task.verify()).status == "failed"


async def test_cancelling_and_closing_end_their_own_processes(each_method):
    mark = uuid.uuid4().hex
    task = each_method.start(
        {"state": "old\n"}, f"exec python -c 'import time; time.sleep(600)' {mark}-$(cat state)"
    )
    task.start_baseline()
    await until(lambda: running(f"{mark}-old"))
    task.write("state", "new\n")
    verifying = asyncio.create_task(task.verify())
    await until(lambda: running(f"{mark}-new"))

    verifying.cancel()
    await asyncio.wait([verifying])
    assert not running(f"{mark}-new")
    assert running(f"{mark}-old")
    await task.verifier.close()
    assert not running(mark)


async def test_checks_on_the_hosts_network_take_turns(task):
    task.start(STATE, Check("c", GOOD, network=True)).write("state", "good\n")
    run, steps = task.isolation.run, []

    async def noted(snapshot, command):
        execution = await run(snapshot, replace(command, on_start=lambda: steps.append("start")))
        steps.append("end")
        return execution

    task.isolation.run = noted
    assert (await task.verify()).status == "passed"
    assert steps == ["start", "end"] * (2 + Purpose.EVIDENCE)


async def test_the_baseline_does_not_take_the_drafts_port(each_method):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = (
        f"import socket, time\nheld = socket.create_server(('127.0.0.1', {port}))\ntime.sleep(1)\n"
    )
    task = each_method.start({"serve.py": serve}, "python serve.py")
    task.write("notes", "a\n")
    assert (await task.verify()).evidence == "green_to_green"
