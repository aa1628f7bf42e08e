"""A change to a manifest passes only if the checks ran with what it asks for."""

import json

import pytest

import assay as api
from tests.doors.dependencies.projects import Project
from tests.support.calc import edit, finish, plan, read
from tests.support.projects import commit_all, git, write
from tests.support.scripted import Scripted

pytestmark = pytest.mark.slow

PYPROJECT = """\
[project]
name = "app"
version = "0.1.0"
requires-python = ">=3.8"
dependencies = ["shout==1.0.0", "never-installed>=1"]
[project.optional-dependencies]
docs = ["sphinx"]
test = ["shout"]
"""
PYTHON = {
    "pyproject.toml": PYPROJECT,
    "requirements.txt": "-r docs/requirements.txt\nshout==1.0.0\n",
    "docs/requirements.txt": "sphinx\n",
    "setup.cfg": "[options]\ninstall_requires =\n    shout\n",
    "setup.py": "def setup(**_): ...\nsetup(install_requires=['shout'])\n",
}
PYTHON_CHANGES = [
    ("pyproject.toml", "shout==1.0.0", "shout>=999", "shout>=999, but the checks ran with shout 1"),
    ("pyproject.toml", '"shout==1.0.0"', '"shout==1.0.0", "Whisper"', "with no whisper installed"),
    ("pyproject.toml", '["shout"]', '["shout", "whisper"]', "requires whisper"),
    ("pyproject.toml", ">=3.8", ">=9", "requires python>=9"),
    ("pyproject.toml", "shout==1.0.0", "shout=1", "is not valid"),
    ("requirements.txt", "shout==1.0.0", "shout==2.0.0 \\\n  --hash=sha256:00  # new", "==2.0.0"),
    ("setup.cfg", "shout", "shout>1", "requires shout>1"),
    ("setup.py", "'shout'", "'shout>1'", "requires shout>1"),
    ("uv.lock", 'version = "1.0.0"', 'version = "2.0.0"', "requires shout==2.0.0"),
    ("pyproject.toml", "0.1.0", "0.2.0", None),
    ("setup.py", "])", "], version='2')", None),
    ("pyproject.toml", "shout==1.0.0", "Shout >= 0.5", None),
    ("pyproject.toml", "never-installed>=1", "never_installed >= 1", None),
    ("pyproject.toml", '["sphinx"]', '["sphinx>=8", "furo"]\nnew = ["echo", "app[docs]"]', None),
    ("pyproject.toml", '"shout==1.0.0"', '"shout==1.0.0", "echo; os_name == \'none\'"', None),
    ("pyproject.toml", '"shout==1.0.0", ', "", None),
    ("docs/requirements.txt", "sphinx", "sphinx>=8\nfuro", None),
    ("requirements.txt", "shout==1.0.0", "--pre\n./vendor/x.whl\n-e .\nshout", None),
]
NODE_CHANGES = [
    ("package.json", '"1.0.0"', '"^999.0.0"', "shout@^999.0.0, but the checks ran with shout 1"),
    ("package.json", '"shout"', '"whisper": "latest", "shout"', "with no whisper installed"),
    ("package-lock.json", '"version": "1.0.0"', '"version": "2.0.0"', "requires shout@2.0.0"),
    ("package.json", "0.1.0", "0.2.0", None),
    ("package.json", '"1.0.0"', '"1.x || >=3"', None),
    ("package.json", '"1.0.0"', '"github:someone/shout#v1"', None),
    ("package.json", '"name"', '"optionalDependencies": {"echo": "1"}, "name"', None),
    ("requirements.txt", "mkdocs", "mkdocs>=2\nfuro", None),
    ("examples/demo/package.json", '"echo": "1"', '"echo": "1", "whisper": "1"', None),
]


@pytest.mark.parametrize("manager, changes", [("uv", PYTHON_CHANGES), ("npm", NODE_CHANGES)])
def test_only_a_requirement_that_is_newly_unmet_is_named(root, manager, changes):
    Project(root, manager)
    example = {"examples/demo/package.json": json.dumps({"dependencies": {"echo": "1"}})}
    example["requirements.txt"] = "mkdocs\n"
    commit_all(write(root, PYTHON if manager == "uv" else example))
    for path, old, new, fault in changes:
        before = (root / path).read_text()
        (root / path).write_text(before.replace(old, new))
        result = api.verify(root=root, allow_test_changes=True)
        (root / path).write_text(before)
        assert result.outcome == ("unverified" if fault else "passed"), (new, result.reason)
        assert not fault or (result.reason.startswith(path) and fault in result.reason), new


@pytest.mark.parametrize("isolation", ["overlay", "mirror"])
def test_the_model_is_told_of_an_unmet_pin_however_the_file_is_saved(root, isolation):
    Project(root, "uv")
    write(root, {"requirements.txt": "# Ours\r\nshout==1.0.0\r\n".encode("utf-16")})
    pins = edit("shout==1.0.0", "shout>=999", "requirements.txt")
    model = Scripted([read("requirements.txt"), plan(), pins, finish()], [finish()])

    result = api.run("Upgrade shout", root=root, model=model, settings={"isolation": isolation})

    assert result.outcome == "unverified"
    assert "requirements.txt requires shout>=999" in result.reason and result.reason in model.last(
        1
    )


@pytest.mark.parametrize("manager", ["uv", "npm"])
def test_a_commit_that_leaves_out_the_users_manifest_names_it(root, assay, manager):
    project = Project(root, manager)
    project.sh(manager, "add", "whisper")
    uses = "import whisper\nNAME" if project.is_python else "NAME = require('whisper').VERSION; x"
    model = Scripted([read(project.source), plan(), edit("NAME", uses, project.source), finish()])
    assert api.run("Use whisper", root=root, model=model).passed

    said = assay("commit").stderr

    assert "The committed tree: unverified" in said and project.manifest in said
    assert "Assay-Verdict: unverified" in git(root, "log", "-1")


def test_an_unstaged_manifest_fails_only_the_change_that_needs_it(root, assay):
    Project(root, "uv").sh("uv", "add", "whisper")

    def staged(code):
        write(root, {"app.py": code})
        git(root, "add", "app.py")
        return assay.json("verify", "--staged")

    needs, other = staged("from whisper import VERSION as NAME\n"), staged("NAME = 'shop'\n")

    assert needs["outcome"] == "unverified" and "pyproject.toml" in needs["reason"]
    assert other["outcome"] == "passed" and "pyproject.toml is left out" in other["warnings"][0]


def test_a_check_that_installs_for_itself_raises_no_alarm(root):
    Project(root, "uv")
    manifest = root / "pyproject.toml"
    manifest.write_text(manifest.read_text().replace("shout==1.0.0", "shout==2.0.0"))
    check = {"run": "python -m unittest", "setup": "uv sync", "network": True}

    assert api.verify(root=root, checks=[check]).outcome == "passed"
    assert api.verify(root=root).outcome == "unverified"
