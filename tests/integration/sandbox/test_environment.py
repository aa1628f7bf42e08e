"""What a command is given, and what it is not."""

import os
from pathlib import Path

import pytest

import assay
from assay.agent.command_setup import model_command
from assay.core.errors import SetupError
from assay.sandbox.command import CommandNotFoundError
from assay.sandbox.policy.policy import Policy
from tests.integration.sandbox.bench import virtualenv
from tests.support import programs, projects


async def variables(bench, **options):
    lines = (await bench.says(("env",), **options)).splitlines()
    return dict(line.partition("=")[::2] for line in lines)


async def test_keys_and_assays_own_settings_are_withheld(bench, monkeypatch):
    withheld = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "ASSAY_MODEL"]
    withheld += ["CLAUDE_CODE_OAUTH_TOKEN", "PYTHONHOME", "FORCE_COLOR"]
    for name in (*withheld, "DATABASE_URL"):
        monkeypatch.setenv(name, "dummy")
    monkeypatch.setenv("PYTHONPATH", f"{Path(assay.__file__).parent.parent}:/theirs")
    env = await variables(bench)
    assert not env.keys() & withheld
    assert (env["DATABASE_URL"], env["PYTHONPATH"]) == ("dummy", "/theirs")
    assert (env["CI"], env["PAGER"]) == ("1", "cat")
    assert env["PATH"] == os.environ["PATH"]


async def test_a_checks_variables_and_additions(bench, monkeypatch):
    monkeypatch.setenv("OPTIONS", "-a")
    env = await variables(
        bench,
        env={"CI": "no", "MY_PATH": "/a", "odd.name": "1"},
        env_additions={"OPTIONS": "-b", "MY_PATH": "/b", "FRESH": "c"},
    )
    wanted = {"CI": "no", "MY_PATH": "/a:/b", "odd.name": "1", "OPTIONS": "-a -b", "FRESH": "c"}
    assert wanted.items() <= env.items()


@pytest.mark.parametrize("name", [".venv", "venv"])
async def test_the_projects_environment_comes_first(bench, name):
    projects.write(virtualenv(bench.root / name), {"only_here.py": "print('found')"})
    projects.write(bench.root, {"sub/node_modules/.bin/x": ""})
    assert await bench.says(("python", "-m", "only_here"), cwd="sub") == "found"
    assert (await variables(bench, cwd="sub"))["PATH"] == (
        f"{bench.root / name}/bin:{bench.root}/sub/node_modules/.bin:{os.environ['PATH']}"
    )


async def test_there_is_no_terminal_and_no_input(bench):
    line = "test ! -t 0 && test ! -t 1 && ! read answer && ! (: </dev/tty) 2>&- && yes | head -1"
    assert await bench.says(line) == "y"


async def test_a_dumb_terminal_and_the_users_editor_are_not_passed_on(bench, monkeypatch):
    for name, value in {"TERM": "dumb", "EDITOR": "vim", "GIT_ASKPASS": "ask"}.items():
        monkeypatch.setenv(name, value)
    env = await variables(bench)
    assert (env.get("TERM"), env["EDITOR"], env.get("GIT_ASKPASS")) == (None, "true", None)
    monkeypatch.setenv("TERM", "xterm")
    assert (await variables(bench))["TERM"] == "xterm"


async def test_a_commit_with_no_message_opens_no_editor(bench, sleepers):
    projects.commit_all(projects.write(bench.root, {"a": "old"}))
    projects.git(bench.root, "config", "core.editor", f"{sleepers.command}; :")
    command = model_command("LC_ALL=C git commit -a", Policy(), (), None)
    done = await bench.run(command.run, {"a": "new"}, env=command.env)
    assert (done.exit_code, done.output) == (1, "Aborting commit due to empty commit message.\n")


async def test_nodes_readline_edits_a_line_as_it_does_by_hand(bench):
    programs.need("node")
    script = """
        const input = new (require("stream").PassThrough)();
        require("readline").createInterface({ input, terminal: true }).on("line", console.log);
        input.write("ab\\x7fc\\n");
    """
    assert await bench.says(("node", "-e", script)) == "ac"


@pytest.mark.parametrize(
    "line",
    [("no-such", "-q"), "no-such -q", "A=1 ./no-such", "cd . && 'no-such' x", "true\n$PWD/no-such"],
)
async def test_a_program_that_does_not_exist(bench, line):
    with pytest.raises(CommandNotFoundError, match=r"no-such` was not found\. Install it"):
        await bench.run(line)


@pytest.mark.parametrize("line", ["sh test.sh no-such", ("sh", "test.sh"), "exit 127"])
async def test_a_127_from_inside_a_test_is_a_failure(bench, line):
    assert (await bench.run(line, {"test.sh": "/bin/sh -c no-such"})).exit_code == 127


async def test_a_script_that_is_not_executable_is_a_failure(bench):
    done = await bench.run(("./test.sh",), {"test.sh": "true"})
    assert (done.exit_code, done.output) == (126, "./test.sh: Permission denied\n")


async def test_the_folder_to_run_in(bench):
    projects.write(bench.root, {"old/a": ""})
    assert await bench.says("ls", {"new/b": ""}, cwd="new") == "b"
    for cwd, problem in {"new": "does not exist", "..": "is outside", "old": "is deleted"}.items():
        with pytest.raises(CommandNotFoundError, match=problem):
            await bench.run("ls", {"old/a": None}, cwd=cwd)


@pytest.mark.parametrize(("line", "env"), [(" ", {}), ((), {}), ("a\0", {}), ("true", {"A=": ""})])
async def test_a_malformed_command(mirror, line, env):
    with pytest.raises(SetupError, match="`run`"):
        await mirror.run(line, env=env)
