"""What a command may read, write, reach and use is the same under every method."""

import asyncio
import os
import shlex
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from assay.core.errors import SetupError
from assay.sandbox.policy.policy import Policy, Sharing
from tests.integration.sandbox.bench import directly, until, virtualenv
from tests.support import programs, projects
from tests.support.home import CREDENTIALS, SECRET, visits

pytestmark = pytest.mark.slow

PYTHON = shlex.quote(sys.executable)


@pytest.fixture
def root(home):
    return projects.write(home / "code" / "app", {"a": "mine"})


def real(folder):
    """A way to the real folder that no rewriting of paths can see."""
    return f'"$(echo {str(folder)[::-1]} | rev)"'


def python(script):
    return (sys.executable, "-c", script)


async def denial(bench, line, **options):
    done = await bench.run(line, **options)
    assert done.exit_code != 0
    return done.observed.denial(done.output, failed=True)


async def test_no_credential_can_be_read(bench, home, monkeypatch):
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(home / ".aws/credentials"))
    monkeypatch.setenv("DOCKER_CONFIG", str(home / ".docker"))
    tools = [".cargo/bin", ".docker/bin", ".local/bin", "."]
    projects.write(home, {f"{each}/tool": "" for each in tools} | {".cargo/registry/a": ""})
    monkeypatch.setenv("PATH", ":".join(str(home / each) for each in tools), prepend=":")
    (bench.root / "link").symlink_to(home)
    reads = [f"cat {base}/{path}" for base in ("~", real(home), "link") for path in CREDENTIALS]
    line = "; ".join([*reads, f"grep -rs 'made up' ~ {real(home)}", "cat a"])

    assert directly(bench.root, line).count(SECRET) >= len(reads)
    output = (await bench.run(line)).output
    assert SECRET not in output and output.endswith("mine")


async def test_assays_own_variables_cannot_be_read_from_its_processes(bench, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", SECRET)
    line = "cat /proc/$PPID/environ /proc/1/environ /proc/self/environ"
    output = (await bench.run(line)).output
    assert "CI=1" in output and SECRET not in output


async def test_readable_shows_what_it_names_but_never_assays_state(bench, home):
    found = await denial(bench, "cat ~/.kube/config")
    assert found.line("tests") == (
        'The sandbox hid ~/.kube/config. If that is wanted, add "~/.kube/config" to `readable` of '
        "the check tests in assay.toml."
    )
    policy = Policy(readable=(found.value,))
    assert await bench.says("cat ~/.kube/config; ! cat ~/.netrc 2>&-", policy=policy) == SECRET
    line = f"cat ~/.cache/huggingface/token; ! cat {real(home)}/.local/state/assay/trust/x 2>&-"
    assert await bench.says(line, policy=Policy(readable=("~",))) == SECRET


async def test_settings_are_shown_less_their_credentials(bench, home):
    npmrc = "registry=https://npm.invalid/\n//npm.invalid/:_authToken=made-up\n"
    signing = "[commit]\n\tgpgsign = true\n[user]\nname = Me\nemail = me@assay.invalid\n"
    pip = "[global]\nindex-url = https://me:made-up@pypi.invalid/simple\n"
    projects.write(home, {".npmrc": npmrc, "dotfiles/git": signing, ".config/pip/pip.conf": pip})
    (home / ".gitconfig").unlink()
    (home / ".gitconfig").symlink_to("dotfiles/git")
    line = "git init -q && git add a && git commit -qm x && cat ~/.npmrc ~/.config/pip/pip.conf"
    assert await bench.says(line) == (
        "registry=https://npm.invalid/\n[global]\nindex-url = https://pypi.invalid/simple"
    )


async def test_tools_in_the_home_folder_run(bench, home, monkeypatch):
    files = {
        ".shimmed/shims/one": '#!/bin/sh\ncat "$HOME/.shimmed/versions/1/says"',
        ".shimmed/versions/1/says": "one ",
        ".local/share/apps/two/bin/two": '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/x"',
        ".local/share/apps/two/lib/x": "two ",
        ".local/bin/.keep": "",
        ".cache/tool/kept": "three",
    }
    projects.write(home, files)
    for program in (".shimmed/shims/one", ".local/share/apps/two/bin/two"):
        (home / program).chmod(0o755)
    (home / ".local/bin/two").symlink_to(home / ".local/share/apps/two/bin/two")
    monkeypatch.setenv("PATH", f"{home}/.shimmed/shims:{home}/.local/bin", prepend=":")
    writes = "touch ~/.cache/tool/new ~/.new $(mktemp) && mkdir -p ~/.cache/new/x ~/.config/new"
    assert await bench.says(f"{writes} && one && two && cat ~/.cache/tool/kept") == "one two three"


async def test_what_the_project_refers_to_can_be_read(bench, home):
    shared = {"library/m.py": "print('editable')", "package/index.js": "linked\n", "data/x": "data"}
    projects.write(home / "code", shared | {"library/.env": SECRET})
    projects.write(virtualenv(bench.root / ".venv"), {"library.pth": str(home / "code/library")})
    for link, target in {"node_modules/@me/p": "package", "tests/deep/data": "data"}.items():
        (bench.root / link).parent.mkdir(parents=True)
        (bench.root / link).symlink_to(home / "code" / target)
    line = "python -Bm m && cat node_modules/@me/p/index.js tests/deep/data/x"
    assert await bench.says(line) == "editable\nlinked\ndata"
    assert SECRET not in (await bench.run(f"cat {real(home)}/code/library/.env")).output


async def test_a_project_that_is_the_home_folder(overlay, home):
    output = (await overlay.at(home).run("cat .aws/credentials .netrc code/app/a")).output
    assert SECRET not in output and output.endswith("mine")


async def test_no_write_reaches_the_users_files(bench, home):
    projects.write(home, {".config/shop/a": "mine", "tool/bin/x": "", "tool/lib/a": "mine"})
    projects.commit_all(bench.root)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        elsewhere = projects.write(Path(name), {"a": "mine"})
        guarded = [home / ".config/shop", home / "tool/lib", bench.root, elsewhere]

        def state():
            return [(projects.tree(each), (each / "a").stat().st_mtime_ns) for each in guarded]

        before = state()
        vandal = (
            f'echo x > a; echo x > new; chmod 000 a; touch a; {PYTHON} -c "import os; '
            "os.truncate('a', 0)\"; git tag made; mv a b; rm -f a; ln -s a link; mkdir folder"
        )
        visits_ = [f"(cd {real(each)} && {{ {vandal}; }})" for each in guarded]
        line = "; ".join(["rm -rf ~/.config/shop", *visits_, "echo done"])
        done = await bench.run(line, env={"PATH": f"{home}/tool/bin:{os.environ['PATH']}"})
        assert done.output.endswith("done\n")
        assert state() == before


async def test_writable_lets_a_write_through(bench, home):
    line = "echo real > ~/reports/out && cat ~/reports/out"
    assert await bench.says(line, policy=Policy(writable=("~/reports",))) == "real"
    assert (home / "reports/out").read_text() == "real\n"


async def test_writable_never_opens_the_project(bench):
    await bench.run(f"echo x > {real(bench.root)}/a", policy=Policy(writable=("~/code",)))
    assert (bench.root / "a").read_text() == "mine"
    with pytest.raises(SetupError, match="which is in the project"):
        await bench.run("true", policy=Policy(writable=("build",)))


async def test_a_refused_write_is_explained(bench, home):
    projects.write(home, {"data/old": ""})
    found = await denial(bench, "touch ~/data/new", policy=Policy(readable=("~/data",)))
    assert (found.cause, found.setting, found.value) == (
        *("The sandbox blocked a write to ~/data/new", "writable", "~/data"),
    )


@pytest.mark.parametrize(
    "line", ["cat /no/such/file", "cat ~/absent", "echo Permission denied; false"]
)
async def test_an_ordinary_failure_is_not_blamed_on_the_sandbox(bench, line):
    assert await denial(bench, line) is None


@pytest.fixture
def servers(home):
    """The user's own, each with a script that reaches it."""
    tcp = socket.create_server(("127.0.0.1", 0))
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    projects.write(home, {"run/.keep": ""})
    unix = socket.create_server(str(home / "run/db"), family=socket.AF_UNIX)
    abstract = socket.create_server(f"\0{home}", family=socket.AF_UNIX)
    sending = "s.socket(type=s.SOCK_DGRAM)"
    with tcp, udp, unix, abstract:
        yield [
            (tcp, f"s.create_connection({tcp.getsockname()})"),
            (udp, f"{sending}.sendto(b'x', {udp.getsockname()})"),
            (udp, f"{sending}.sendmsg([b'x'], [], 0, {udp.getsockname()})"),
            (unix, f"s.socket(s.AF_UNIX).connect({unix.getsockname()!r})"),
            (abstract, f"s.socket(s.AF_UNIX).connect({abstract.getsockname()!r})"),
        ]


@pytest.mark.parametrize("network", [False, True])
async def test_the_users_servers_are_reached_only_with_network(bench, servers, network):
    for server, script in servers:
        policy = Policy(network, readable=("~/run",))
        await bench.run(python(f"import socket as s; {script}"), policy=policy)
        assert visits(server) == network, script


async def test_a_blocked_server_is_named(bench, servers, home):
    (tcp, by_port), _, _, (_, by_path), _ = servers
    found = await denial(bench, python(f"import socket as s; {by_port}"))
    assert found.line("tests") == (
        f"The sandbox blocked a connection to your server at localhost:{tcp.getsockname()[1]}. "
        "If that is wanted, set `network = true` on the check tests in assay.toml. If it "
        "changes your data, add a `setup` that makes a database for each run."
    )
    script, policy = python(f"import socket as s; {by_path}"), Policy(readable=("~/run",))
    assert f"your server at {home}/run/db" in (await denial(bench, script, policy=policy)).cause
    tcp.close()
    assert await denial(bench, python(f"import socket as s; {by_port}")) is None


async def test_a_commands_own_servers_answer(bench):
    script = """if True:
        import multiprocessing, os, socket as s, subprocess, sys, tempfile
        places = [("127.0.0.1", 0), ("", 0), "own", tempfile.mkdtemp() + "/s", f"\\0{os.getcwd()}"]
        for place in places:
            family = s.AF_UNIX if isinstance(place, str) else s.AF_INET
            server = s.create_server(place, family=family)
            client = f"import socket; socket.socket({family}).connect({server.getsockname()!r})"
            subprocess.run([sys.executable, "-c", client], check=True)
        a, b = s.socket(type=s.SOCK_DGRAM), s.socket(type=s.SOCK_DGRAM)
        a.bind(("127.0.0.1", 0))
        b.sendto(b"ping", a.getsockname())
        a.sendto(b"pong", a.recvfrom(9)[1])
        with multiprocessing.Pool(1) as pool:
            print(b.recv(9).decode(), pool.map(abs, [-1]))
    """
    assert await bench.says(python(script)) == "pong [1]"


async def test_two_runs_never_share_a_file_in_tmp(bench, home):
    file = Path("/tmp", home.name)
    waits = f"{PYTHON} -c 'import time; time.sleep(0.3)'"
    try:
        runs = (bench.says(f"cp a {file} && {waits} && cat {file}", {"a": n}) for n in "123")
        assert await asyncio.gather(*runs) == ["1", "2", "3"]
    finally:
        file.unlink(missing_ok=True)


@pytest.mark.parametrize("policy", [Policy(network=True), Policy(writable=("~/out",))])
async def test_runs_that_reach_outside_take_turns(bench, sleepers, policy):
    assert await bench.isolation.sharing(policy) is Sharing.SERVICES
    started = []
    first = asyncio.create_task(bench.run(sleepers.command, policy=policy))
    await until(sleepers.alive)
    second = bench.run("true", policy=policy, on_start=lambda: started.append(sleepers.alive()))
    second = asyncio.create_task(second)
    await asyncio.wait([second], timeout=0.5)
    first.cancel()
    assert ((await second).exit_code, started) == (0, [[]])


async def test_memory_is_limited_for_all_processes_together(bench, sleepers):
    hog = f"import os; held = b'x' * 10**8; os.system({sleepers.command!r})"
    line = f"for n in 1 2 3 4; do {shlex.join(python(hog))} & done; wait"
    found = await denial(bench, line, policy=Policy(memory="300MB"))
    assert found.line("tests") == (
        "The sandbox stopped the command at its memory limit of 300MB. If that is wanted, set "
        '`memory = "600MB"` on the check tests in assay.toml.'
    )
    assert not sleepers.alive()


async def test_memory_that_processes_share_counts_once(bench):
    script = """if True:
        import os, time
        held = b"x" * 10**8
        for _ in range(5):
            os.fork() or (time.sleep(0.5), os._exit(0))
        os.wait()
    """
    await bench.says(python(script), policy=Policy(memory="300MB"))


@pytest.mark.parametrize("file", ["big", "$(mktemp)", "~/big"])
async def test_a_file_cannot_grow_without_end(bench, home, file):
    line = f"head -c 3000000000 /dev/zero > {file}"
    found = await denial(bench, line, policy=Policy(memory="100MB", disk="100MB"))
    assert "limit of 100MB" in found.cause
    assert sum(each.stat().st_size for each in home.rglob("*") if each.is_file()) < 10**6


async def test_a_socket_whose_path_is_too_long_in_the_copy(mirror):
    name = "s" * (100 - len(str(mirror.root)))
    script = python(f"import os, socket as s; s.socket(s.AF_UNIX).bind(os.path.abspath({name!r}))")
    assert "set XDG_CACHE_HOME to a short path" in (await denial(mirror, script)).cause


@pytest.mark.parametrize("tool", ["uv", "pip"])
async def test_pythons_installers_work(bench, home, tool):
    wheel = {
        "m.py": "print('installed')",
        "m-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: m\nVersion: 1\n",
        "m-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "m-1.dist-info/RECORD": "",
    }
    zipping = f"{PYTHON} -m zipfile -c ../m-1-py3-none-any.whl *"
    directly(projects.write(bench.root / "wheel", wheel), zipping)
    installer = f"{programs.need('uv')} pip" if tool == "uv" else f"{PYTHON} -m pip"
    line = (
        f"{installer} install -q --no-index --target site *.whl 2>log || cat log; python site/m.py"
    )
    assert await bench.says(line) == "installed"
