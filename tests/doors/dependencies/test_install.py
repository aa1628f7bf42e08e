"""The model adds a package, which only its draft gets. Turns are model-written."""

import os
import shutil
import time

import pytest

import assay as api
from assay.store.trust import Trust
from assay.workspace.installed import layers_folder
from tests.doors.dependencies.projects import INSTALL, Project
from tests.support.calc import edit, finish, fix, plan, read
from tests.support.endpoint import call
from tests.support.projects import git, tree, write
from tests.support.scripted import Scripted

pytestmark = pytest.mark.slow
MACHINES = ["overlay", "mirror", "no user namespaces"]


def layers():
    return list(layers_folder().glob("*"))


def approved(root, model, **options):
    """A session that has ended, in which the user allowed every command."""
    session = api.Session("Use whisper", root=root, model=model, **options)
    while session.next_action():
        session.approve()
    return session


@pytest.mark.parametrize("command", MACHINES, indirect=True)
@pytest.mark.parametrize("manager", ["uv", "pip", "npm", "pnpm"])
async def test_a_package_is_the_drafts_alone_until_the_user_installs_it(
    root, launch, endpoint, manager, command
):
    project = Project(root, manager)
    before = tree(root)
    asks = call("run_command", command="whisper-version")
    endpoint.script([*project.requires(), *project.uses(), INSTALL], [asks], [finish()])
    editor = await launch(command=command, plugin=False, options={"state": "changes"})
    editor.choose = lambda _, titles: titles[0]
    Trust(root).remember("whisper-version")
    editor.open(project.manifest)

    await editor.do("start", task="Use whisper")
    task = await editor.ended()

    assert task["outcome"] == "passed", endpoint.requests[1].last + task["reason"]
    [question] = editor.asked
    assert "with the network" in question and "whisper" in question
    assert "status 0" in endpoint.requests[2].last and "1.0.0" in endpoint.requests[2].last
    changed = {hunk["path"] for hunk in editor.hunks}
    assert changed == {project.manifest, project.source, *project.locks}
    assert tree(root) == before

    await editor.accept(*editor.hunks)
    await editor.until(lambda: len(editor.asked) == 2)
    assert "packages that only its draft has" in editor.asked[1]
    for name in changed & editor.buffers.keys():
        editor.save(name)
    await editor.until(lambda: "Installed the dependencies" in str(editor.said))
    assert project.passes_by_hand()
    assert not layers()


@pytest.mark.parametrize("isolation", ["overlay", "mirror"])
def test_single_tests_and_evidence_get_it_and_the_baseline_does_not(root, isolation):
    project = Project(root, "uv")
    needs = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): import whisper\n"
    write(root, {"test_needs.py": needs})
    single = call("run_checks", tests=["test_needs.py"])
    model = Scripted([*project.requires(), INSTALL, single], [finish()])

    with approved(root, model, settings={"isolation": isolation}) as session:
        result = session.evidence()

    assert "1 passed" in model.last(1)
    assert (result.outcome, result.evidence) == ("passed", "red_to_green")
    assert [h.support for h in result.hunks if h.path == "pyproject.toml"] == ["needed"]


def test_it_outlasts_a_restart_and_is_offered_on_the_command_line(root, assay):
    project = Project(root, "uv")
    model = Scripted([*project.requires(), *project.uses(), INSTALL, finish()])
    approved(root, model).close()
    assert "First accept the task's changes to pyproject.toml" in assay("install").stderr

    write(root, {"notes.txt": "So the checks run again.\n"})
    applied = assay("apply")

    assert applied.returncode == 0 and "runs `uv sync --inexact`" in applied.stderr
    assert "The committed tree: passed" in assay("commit").stderr
    assert assay.json("check")["outcome"] == "failed"
    assert assay.json("show")["install"] == "uv sync --inexact"
    assert assay("install").returncode == 0
    assert assay.json("check")["outcome"] == "passed"
    assert "install" not in assay.json("show")


def test_a_draft_whose_packages_were_cleared_no_longer_passes(root, assay, home):
    project = Project(root, "uv")
    approved(root, Scripted([*project.requires(), INSTALL, finish()])).close()
    [layer] = layers()
    os.utime(layer, (long_ago := time.time() - 15 * 24 * 3600, long_ago))
    (home / ".local/state/assay/cleaned").unlink()

    assay("tasks")
    applied = assay("apply")

    assert not layers()
    assert applied.returncode == 2 and "pyproject.toml requires shout==2.0.0" in applied.stderr


def test_the_users_own_install_takes_the_layers_place(root):
    project = Project(root, "uv")
    model = Scripted([*project.requires(), *project.uses(), INSTALL, finish()])
    with approved(root, model) as session:
        assert session.apply().install == "uv sync --inexact"
        project.sh("uv", "sync")
        with pytest.raises(api.AssayError, match="no packages that your environment lacks"):
            session.install()
    assert not layers()


@pytest.mark.parametrize("isolation", ["overlay", "mirror"])
def test_a_failed_install_is_explained_and_leaves_nothing(root, isolation):
    install = 'install = "echo half > notes.txt; touch .venv/half; uv sync"'
    project = Project(root, "uv", install)
    before, looks = tree(root), call("run_command", command="ls .venv/half")
    model = Scripted([*project.requires("absent"), INSTALL], [looks], [finish()], [finish()])

    with approved(root, model, settings={"isolation": isolation}) as session:
        result = session.result()

    assert "Nothing was installed or changed" in model.last(1) and "absent" in model.last(1)
    assert "No such file" in model.last(2)
    assert result.outcome == "unverified" and "pyproject.toml requires absent" in result.reason
    assert any("failed on the draft" in warning for warning in result.warnings)
    assert result.diff.count("diff --git") == 1
    assert (tree(root), layers()) == (before, [])


@pytest.mark.parametrize("isolation", ["overlay", "mirror"])
@pytest.mark.parametrize("place", ["outside the project", "nowhere yet"])
def test_a_virtualenv_need_not_be_in_the_project(root, home, monkeypatch, isolation, place):
    project = Project(root, "uv")
    shutil.rmtree(root / ".venv")
    if place == "outside the project":
        for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"):
            monkeypatch.setenv(name, str(home / "envs/app"))
        project.sh("uv", "sync")
        monkeypatch.setenv("PATH", f"{home}/envs/app/bin{os.pathsep}{os.environ['PATH']}")
    before = tree(home / "envs"), tree(root)
    model = Scripted([*project.requires(), *project.uses(), INSTALL], [finish()])

    with approved(root, model, settings={"isolation": isolation}) as session:
        assert session.result().outcome == "passed", model.last(1)

    assert (tree(home / "envs"), tree(root)) == before


@pytest.mark.parametrize("kept", ["nothing", "the upgrade"])
def test_a_package_that_leaves_the_manifest_gives_no_pass(root, kept):
    project = Project(root, "uv")
    left = '"shout==1.0.0"' if kept == "nothing" else '"shout==2.0.0"'
    imports = [read("app.py"), edit("NAME", "import whisper\nNAME", "app.py")]
    takes_back = edit('"shout==2.0.0", "whisper"', left, "pyproject.toml")
    model = Scripted([*project.requires(), *imports, INSTALL, takes_back, finish()], [finish()])

    with approved(root, model) as session:
        result = session.result()

    assert result.outcome == ("failed" if kept == "nothing" else "unverified")
    assert "whisper" in model.last(1)


def test_a_declined_install_reaches_no_index(root, index):
    project = Project(root, "uv")
    model = Scripted([*project.requires(), INSTALL], [finish()], [finish()])
    index.requests.clear()
    with api.Session("Use whisper", root=root, model=model) as session:
        assert session.next_action().name == "install_dependencies"
        session.reject("No new packages.")
        assert session.result().outcome == "unverified"
    assert "No new packages." in model.last(1) and not index.requests


def test_the_tool_needs_a_known_and_trusted_command(calc, assay):
    def offered(**options):
        approved(calc, model := Scripted(fix()), **options).close()
        return "install_dependencies" in model.tools

    assert not offered()
    write(calc, {"assay.toml": 'install = "make deps"\n' + git(calc, "show", "HEAD:assay.toml")})
    with pytest.raises(api.SetupError, match=r"install: make deps \(with network\)"):
        offered()
    assert not offered(checks="python -m unittest")
    assert "install: make deps" in assay("trust", "--yes").stdout
    assert offered() and not offered(settings={"commands": "never"})


def test_a_copy_of_the_project_in_the_layer_follows_the_draft(root):
    copies = (
        "d=$(echo .venv/lib/*/site-packages); cp -r src/shop $d; mkdir $d/shop-1.dist-info; "
        "echo shop/__init__.py,, > $d/shop-1.dist-info/RECORD; "
        """echo '{"url": "file://'$PWD'", "dir_info": {}}' > $d/shop-1.dist-info/direct_url.json"""
    )
    Project(root, "uv")
    write(root, {"src/shop/__init__.py": "NAME = 'shop'\n"})
    uses = [read("app.py"), edit("NAME = 'app'", "from shop import NAME", "app.py")]
    breaks = [read("src/shop/__init__.py"), edit("'shop'", "''", "src/shop/__init__.py")]
    model = Scripted([plan(), *uses, INSTALL, call("run_checks")], [*breaks, finish()], [finish()])

    with approved(root, model, settings={"install": copies}) as session:
        assert session.result().outcome == "failed"
    assert "1 passed" in model.last(1)
