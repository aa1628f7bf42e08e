"""`assay init`, `doctor` and `demo`, and installing Assay."""

import asyncio
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.calc import SOURCE, TESTS
from tests.support.editor import Editor
from tests.support.endpoint import call
from tests.support.programs import need
from tests.support.projects import commit_all, git, write

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[3]


def test_init_writes_the_detected_checks_and_doctor_says_what_is_left(root, assay):
    write(root, {"calc.py": SOURCE, "test_calc.py": TESTS})

    assert assay("init").returncode == 0
    assert tomllib.loads((root / "assay.toml").read_text())["checks"]
    assert "already exists" in assay("init").stderr

    ailing = assay("doctor", env={"ASSAY_PROVIDER": "anthropic"})
    problems = [line for line in ailing.stdout.splitlines() if line.startswith("problem")]
    assert ailing.returncode == 1
    assert ["ANTHROPIC_API_KEY" in problems[0], "assay trust" in problems[1]] == [True, True]

    assay("trust", "--yes")
    well = assay("doctor")
    assert well.returncode == 0
    assert re.search("isolation +(overlay|mirror)", well.stdout)
    assert assay.json("check")["checks"][0]["summary"] == "1 failed, 1 passed"


LINTED = {
    "calc.py": SOURCE,
    "test_calc.py": TESTS,
    "pyproject.toml": "[tool.ruff]\nfix = true\nlint.select = ['F']\n",
    "biome.json": "{}",
}


def test_a_script_gets_linters_only_if_it_asks(root, assay):
    write(root, LINTED)
    assert re.search("note +linters +ruff: ruff check", assay("doctor").stdout)

    assert "biome (first run `npm install`)" in assay("init").stdout
    text = (root / "assay.toml").read_text()
    assert len(tomllib.loads(text)["checks"]) == 1
    assert '# name = "ruff"' in text


def test_a_linter_that_init_adds_catches_what_the_project_would(root, assay):
    write(root, LINTED | {"extra.py": "import os\n"})

    assay("init", "--linters")
    assay("trust", "--yes")

    assert (
        tomllib.loads((root / "assay.toml").read_text())["checks"][1]["fix"] == "ruff check --fix"
    )
    _, ruff = assay.json("check")["checks"]
    assert "F401" in ruff["failures"][0]["message"]
    assert "ruff" not in "".join(re.findall("note.*", assay("doctor").stdout))


def test_doctor_sends_a_request_only_when_asked(assay, endpoint):
    assert "--request" in assay("doctor").stdout
    assert endpoint.requests == []

    endpoint.script(call("finish", summary="Here."))
    assert re.search("ok +model", assay("doctor", "--request").stdout)
    assert len(endpoint.requests) == 1


def test_the_demo_says_it_is_scripted_and_leaves_nothing_behind(assay, endpoint, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()

    done = assay("demo", env={"TMPDIR": str(scratch)})

    assert (done.returncode, endpoint.requests) == (0, [])
    assert "scripted" in done.stdout
    assert re.search("1. failed.*2. passed", done.stdout, re.S)
    assert list(scratch.iterdir()) == []
    assert "assay apply" not in done.stdout


def test_the_live_demo_asks_the_model_and_can_keep_its_project(assay, endpoint, tmp_path):
    endpoint.script(call("finish", summary="No idea."), call("finish", summary="None at all."))

    done = assay("demo", "--live", "--keep", env={"TMPDIR": str(tmp_path)})

    assert (done.returncode, len(endpoint.requests)) == (1, 2)
    assert "scripted" not in done.stdout
    (project,) = tmp_path.glob("assay-demo-*")
    assay("trust", "--yes", cwd=project)
    assert assay.json("check", cwd=project)["outcome"] == "failed"


@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_an_installed_assay_runs_the_demo_and_serves(root, tmp_path, source, uv_cache):
    uv, copy, env = need("uv"), tmp_path / "copy", tmp_path / "env"
    names = git(CHECKOUT, "ls-files", "-co", "--exclude-standard", "server", "*.toml", "README.md")
    files = [name for name in names.splitlines() if (CHECKOUT / name).exists()]
    commit_all(write(copy, {name: (CHECKOUT / name).read_bytes() for name in files}))

    def run(*command):
        variables = {**os.environ, "UV_CACHE_DIR": uv_cache}
        done = subprocess.run(command, cwd=root, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    package = f"git+{copy.as_uri()}"
    if source == "wheel":
        run(uv, "build", "--wheel", "--out-dir", tmp_path / "dist", copy)
        (package,) = (tmp_path / "dist").glob("*.whl")
    run(uv, "venv", "--python", sys.executable, env)
    run(uv, "pip", "install", "--python", env, package)
    installed = next(env.glob("*/assay*"))

    assert "2. passed" in await asyncio.to_thread(run, installed, "demo")
    editor = await Editor(root).start(command=(str(installed), "serve", "--stdio"))
    assert (await editor.status())["tasks"] == []
    await editor.quit()
    assert editor.process.returncode == 0


@pytest.fixture(scope="module")
def uv_cache():
    """The user's own, found before each test's private environment hides it."""
    return subprocess.check_output([need("uv"), "cache", "dir"], text=True).strip()
