"""Every way in which Python could import the original code, or an older draft."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.integration.sandbox.bench import directly, virtualenv
from tests.support import programs, projects

pytestmark = pytest.mark.slow

PACKAGE = {"src/shop/__init__.py": "price = 'old'\n", "src/shop/extra.py": ""}
DRAFT = {"src/shop/__init__.py": "price = 'new'\n"}
SHOW = "-c 'import shop; print(shop.price)'"

FINDER = """
import sys
from importlib.util import spec_from_file_location
MAPPING = {{'shop': '{root}/src/shop'}}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + '/__init__.py')
def install():
    sys.meta_path.append(Finder)
"""

UV_PROJECT = """
[project]
name = "shop"
version = "1"
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """
import os, zipfile
def wheel(folder, files):
    files["shop-1.dist-info/METADATA"] = "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n"
    files["shop-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n"
    files["shop-1.dist-info/RECORD"] = "".join(name + ",,\\n" for name in files)
    with zipfile.ZipFile(folder + "/shop-1-py3-none-any.whl", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return "shop-1-py3-none-any.whl"
def build_editable(folder, config_settings=None, metadata_directory=None):
    return wheel(folder, {"shop.pth": os.path.abspath("src")})
def build_wheel(folder, config_settings=None, metadata_directory=None):
    names = ["shop/__init__.py", "shop/extra.py"]
    return wheel(folder, {name: open("src/" + name).read() for name in names})
"""


def install(site, root, kind):
    hook = "__editable___shop_finder"
    files = {"shop.pth": f"{root}/src\n"}
    if kind == "finder":
        files = {"shop.pth": f"import {hook}; {hook}.install()\n"}
        files[f"{hook}.py"] = FINDER.format(root=root)
    projects.write(site, files)


@pytest.fixture
def uv_project(root, monkeypatch):
    programs.need("uv")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON", str(Path(sys.executable).resolve()))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    projects.write(root, {**PACKAGE, "pyproject.toml": UV_PROJECT, "backend.py": BACKEND})


@pytest.mark.parametrize("kind", ["pth", "finder"])
@pytest.mark.parametrize("where", ["inside", "linked", "active", "named"])
async def test_editable_installs(bench, tmp_path, monkeypatch, kind, where):
    projects.write(bench.root, PACKAGE)
    env = bench.root / ".venv" if where == "inside" else tmp_path / "env"
    install(virtualenv(env), bench.root, kind)
    projects.write(env, {"bin/tool": f"#!{env}/bin/python -I\nimport shop; print(shop.price)"})
    (env / "bin/tool").chmod(0o755)
    if where == "linked":
        (bench.root / ".venv").symlink_to(env)
    if where == "active":
        monkeypatch.setenv("PATH", str(env / "bin"), prepend=":")
    assert directly(bench.root, f"{env}/bin/python {SHOW}") == "old"
    at = f"{env}/bin/" if where == "named" else ""
    line = f"{at}python {SHOW} && {at}python -I {SHOW} && {at}tool"
    assert await bench.says(line, DRAFT, guarding=tmp_path) == "new\nnew\nnew"


@pytest.mark.parametrize("kind", ["pth", "finder"])
async def test_an_environment_that_only_a_tool_knows_of(bench, tmp_path, kind):
    projects.write(bench.root, PACKAGE)
    site = virtualenv(tmp_path / "env")
    install(site, bench.root, kind)
    projects.write(site, {"sitecustomize.py": "print('customized')"})
    projects.write(tmp_path, {"tool": f'exec {tmp_path}/env/bin/python "$@"'})
    line = f"sh {tmp_path}/tool {SHOW}"
    assert await bench.says(line, DRAFT) == directly(bench.root, line).replace("old", "new")
    deleted = await bench.run(line, dict.fromkeys(PACKAGE))
    assert deleted.exit_code == 1


async def test_a_command_that_escapes_the_correction_is_in_doubt(
    without_namespaces, mirror, tmp_path, monkeypatch
):
    projects.write(mirror.root, {**PACKAGE, "test.sh": f"PYTHONPATH=tests python {SHOW}"})
    site = virtualenv(tmp_path / "env")
    projects.write(tmp_path, {"shims/python": f'#!/bin/sh\nexec {tmp_path}/env/bin/python "$@"'})
    (tmp_path / "shims/python").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "shims"), prepend=":")
    assert await mirror.says("python -I -c 'print(1)'", DRAFT) == "1"

    install(site, mirror.root, "pth")
    for line in (f"python -I {SHOW}", "sh test.sh"):
        done = await mirror.run(line, DRAFT)
        assert done.output == "old\n"
        assert "editable install of the original" in done.doubt
    assert await mirror.says(f"PYTHONPATH=tests:$PYTHONPATH python {SHOW}", DRAFT) == "new"


async def test_pythonpath_into_the_workspace(bench, monkeypatch):
    projects.write(bench.root, PACKAGE)
    monkeypatch.setenv("PYTHONPATH", str(bench.root / "src"))
    assert await bench.says(f"python {SHOW}", DRAFT) == "new"


@pytest.mark.parametrize("outside", [False, True])
async def test_uv_run(bench, uv_project, tmp_path, monkeypatch, outside):
    if outside:
        monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(tmp_path / "env"))
    line = f"uv run -q python {SHOW}"
    assert directly(bench.root, line) == "old"
    assert await bench.says(line, DRAFT, guarding=tmp_path) == "new"
    assert directly(bench.root, line) == "old"


async def test_a_project_installed_by_copying(bench, uv_project):
    directly(bench.root, "uv sync -q --no-editable")
    draft = {**DRAFT, "src/shop/extra.py": None, "src/shop/added.py": ""}
    line = f"python {SHOW} && python -m shop.added && ! python -m shop.extra 2>/dev/null"
    assert await bench.says(line, draft) == "new"


@pytest.mark.parametrize("how", ["another checkout", "a copy outside"])
async def test_an_install_that_leads_elsewhere_is_in_doubt(
    bench, uv_project, tmp_path, monkeypatch, how
):
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(tmp_path / "env"))
    monkeypatch.setenv("PATH", str(tmp_path / "env" / "bin"), prepend=":")
    if how == "another checkout":
        directly(shutil.copytree(bench.root, tmp_path / "other"), "uv sync -q")
    else:
        directly(bench.root, "uv sync -q --no-editable")
    done = await bench.run(f"python {SHOW}", DRAFT)
    assert done.output == "old\n"
    assert f"pip install -e {bench.root}" in done.doubt
    assert await bench.says(f"python {SHOW}", DRAFT, env={"PYTHONPATH": "src"}) == "new"
    assert await bench.says(f"python {SHOW}", {"README": ""}) == "old"


@pytest.mark.parametrize("mode", ["timestamp", "unchecked-hash"])
async def test_bytecode_hides_no_quick_edit_of_equal_size(bench, mode):
    projects.write(bench.root, {"m.py": "n = 0"})
    directly(bench.root, f"python -m compileall -q --invalidation-mode {mode} .")
    for n in (1, 2, 0, 3):
        assert await bench.says("python -c 'import m; print(m.n)'", {"m.py": f"n = {n}"}) == str(n)


async def test_bytecode_kept_outside_the_project(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path / "bytecode"))
    line = "python -S -c 'import m; print(m.n)'"
    directly(projects.write(bench.root, {"m.py": "n = 0"}), line)
    for n in (1, 2, 0, 3):
        assert await bench.says(line, {"m.py": f"n = {n}"}) == str(n)


async def test_a_deleted_package_cannot_be_imported(bench):
    directly(projects.write(bench.root, {"pkg/__init__.py": ""}), "python -c 'import pkg'")
    done = await bench.run("python -c 'import pkg'", {"pkg/__init__.py": None})
    assert "No module named 'pkg'" in done.output


async def test_pytest_fails_on_a_broken_draft(bench):
    test = "import m\ndef test_n(tmp_path):\n    assert m.n == 0\n"
    line = "pytest -q -p no:asyncio -p no:hypothesispytest --tb=native"
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    projects.write(bench.root, {"m.py": "n = 0", "test_m.py": test})
    directly(bench.root, f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {line}")
    done = await bench.run(line, {"m.py": "n = 1"}, env=env)
    assert done.exit_code == 1
    assert f'"{bench.root}/test_m.py", line 3' in done.output
