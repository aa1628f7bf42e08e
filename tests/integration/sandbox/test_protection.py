"""Each system enforces what it can of the policy, and says what it cannot."""

import socket
import sys

import pytest

from assay.sandbox import advice, probe
from assay.sandbox.isolation import Isolation
from assay.sandbox.mirror import seatbelt
from assay.sandbox.policy.access import Access, Level
from assay.sandbox.policy.policy import Gap, Policy, Sharing
from tests.integration.sandbox.bench import Bench
from tests.integration.sandbox.test_policy import real
from tests.support import projects


@pytest.fixture
def without_seccomp(monkeypatch):
    runs = probe._runs

    async def unless_calls_are_held(launch):
        return not launch.connections and await runs(launch)

    monkeypatch.setattr(probe, "_runs", unless_calls_are_held)


@pytest.mark.parametrize("version", [2, 3, 4, 6])
async def test_older_versions_of_landlock(without_namespaces, mirror, monkeypatch, version):
    monkeypatch.setattr(probe, "landlock_version", lambda: version)
    projects.write(mirror.root, {"a": "mine"})
    empties = f"{sys.executable} -Ic 'import os; os.truncate(\"a\", 0)'"
    line = f"mkdir b && mv a b && cd {real(mirror.root)} && ! {empties} 2>&- && ! rm a 2>&-"
    await mirror.says(line)
    assert not (await mirror.isolation.enforcement()).gaps


@pytest.mark.parametrize("version", [0, 1])
async def test_namespaces_need_no_landlock(mirror, monkeypatch, version):
    monkeypatch.setattr(probe, "landlock_version", lambda: version)
    done = await mirror.run(f"cd {real(mirror.root)} && cat a && touch b", {"a": "draft "})
    assert done.output.startswith("draft touch:")
    assert (done.protection, done.warning) == ("namespaces", None)


async def test_the_rest_of_the_repository_is_guarded_too(bench, tmp_path):
    main = projects.commit_all(projects.write(tmp_path / "main", {"part/a": "a"}))
    projects.git(main, "worktree", "add", "-q", "-b", "side", str(bench.root))
    line = f"cd {real(bench.root)} && {{ touch b; git tag made; true; }}"
    await bench.at(bench.root / "part").says(line, guarding=tmp_path)


async def test_with_no_landlock_that_is_said(without_namespaces, mirror, monkeypatch):
    monkeypatch.setattr(probe, "landlock_version", lambda: 1)
    done = await mirror.run(f"cd {real(mirror.root)} && touch new")
    assert (done.protection, (mirror.root / "new").exists()) == ("none", True)
    assert done.warning.endswith("a check can change your files and read your credentials.")
    assert await mirror.isolation.sharing(Policy()) is Sharing.SERVICES


async def test_with_no_seccomp_a_check_is_taken_to_use_the_network(
    without_namespaces, without_seccomp, mirror
):
    assert (await mirror.run("true")).warning.endswith("can reach your servers and the network.")
    assert (await mirror.run("true", policy=Policy(network=True))).warning is None
    assert await mirror.isolation.sharing(Policy()) is Sharing.SERVICES


async def test_namespaces_need_no_seccomp(without_seccomp, mirror):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"import socket; socket.create_connection({server.getsockname()})"
        done = await mirror.run((sys.executable, "-c", script))
    assert done.observed.denial(done.output, failed=True).setting == "network"


async def test_unprotected_enforces_only_the_limits(root):
    bench = Bench(root, "unprotected")
    done = await bench.run(f"cd {real(root)} && touch new")
    assert (done.protection, (root / "new").exists()) == ("none", True)
    means = await bench.isolation.enforcement()
    assert means.gaps == set(Gap) and "one at a time" in advice.on_enforcement(means)


async def test_only_the_overlay_confines(bench):
    assert await bench.isolation.confines() == (bench.method == "overlay")


async def test_an_overlay_that_does_not_work_does_not_confine(root, monkeypatch):
    monkeypatch.setenv("PATH", str(root))
    assert not await Isolation(root, "overlay").confines()


async def test_the_advice_on_ubuntu(root, tmp_path, monkeypatch):
    complaint = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    projects.write(tmp_path, {"bwrap": complaint, "restricted": "1\n"})
    monkeypatch.setattr(advice, "_APPARMOR", tmp_path / "restricted")
    monkeypatch.setenv("PATH", str(tmp_path))
    missing = await Isolation(root, "auto").explain()
    assert "conda-forge" in missing and '"/usr/local/bin/bwrap" flags=(unconfined)' in missing
    (tmp_path / "bwrap").chmod(0o755)
    assert f'"{tmp_path}/bwrap" flags=(unconfined)' in await Isolation(root, "auto").explain()


def test_the_profile_for_macos(root, tmp_path, monkeypatch):
    table = "tcp4  0  0  127.0.0.1.5432  *.*  LISTEN\ntcp4  0  0  127.0.0.1.50000  127.0.0.1.5432"
    projects.write(tmp_path, {"netstat": f"#!/bin/sh\necho '{table}'"})
    (tmp_path / "netstat").chmod(0o755)
    monkeypatch.setattr(seatbelt, "NETSTAT", str(tmp_path / "netstat"))
    (odd := root / 'a "b" (c)').mkdir()
    (access := Access()).hide(root)
    access.show(odd, Level.WRITE)

    *words, profile = seatbelt.wrapper(access, network=False)

    assert words == ["/usr/bin/sandbox-exec", "-D", f"P0={root}", "-D", f"P1={odd}", "-p"]
    rules = [
        '(allow process-exec (with no-sandbox) (literal "/bin/ps")',
        "(deny network-outbound)",
        '(deny file-read-data (require-all (subpath (param "P0"))',
        '(allow file-write* (subpath (param "P1")))',
        '(deny network-outbound (remote ip "localhost:5432"))',
    ]
    assert sorted(rules, key=profile.index) == rules
    assert "50000" not in profile and profile.count("(") == profile.count(")")
    assert "(deny network" not in seatbelt.wrapper(access, network=True)[-1]


@pytest.mark.parametrize("status", [0, 71])
async def test_on_macos_commands_run_under_sandbox_exec(mirror, tmp_path, monkeypatch, status):
    passes_on = 'while [ "$1" != -p ]; do shift; done; shift 2; echo wrapped; exec "$@"'
    script = f'#!/bin/sh\ncase "$*" in *"nc -z"*) exit {status};; esac; {passes_on}'
    (program := tmp_path / "x").write_text(script)
    program.chmod(0o755)
    monkeypatch.setattr(seatbelt, "PROGRAM", str(program))
    monkeypatch.setattr(seatbelt, "served_ports", list)
    with monkeypatch.context() as mac:
        mac.setattr(sys, "platform", "darwin")
        means = await mirror.isolation.enforcement()
    assert means.protection == ("none" if status else "sandbox-exec")
    assert await mirror.says("echo ran") == ("ran" if status else "wrapped\nran")


async def test_a_sandbox_exec_that_denies_nothing_is_not_believed(mirror, tmp_path, monkeypatch):
    (program := tmp_path / "x").write_text('#!/bin/sh\nshift 4; exec "$@"')
    program.chmod(0o755)
    monkeypatch.setattr(seatbelt, "PROGRAM", str(program))
    monkeypatch.setattr(seatbelt, "served_ports", list)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert (await mirror.isolation.enforcement()).gaps == set(Gap)
