"""The packaged extension in a real VS Code, with the real server and a scripted model.

An editor is slow to start, so each test is a long story.
"""

import json
from contextlib import ExitStack

import pytest

from tests.editors.vscode import launch
from tests.editors.vscode.workbench import Workbench, expect
from tests.support.programs import need


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.timeout(1200))


@pytest.fixture(scope="session")
def extension(tmp_path_factory):
    return launch.copy_of_extension(tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="session")
def vsix(extension):
    need("code-server")
    need("chromium")
    return launch.package(extension)


@pytest.fixture
def vscode(vsix, model, root, tmp_path):
    """Opens the project. The last screen is kept in the test's folder, to explain a failure."""
    with ExitStack() as stack:

        def open_project(settings=(), machine=(), trusted=True, folders=()):
            home = tmp_path / "vscode"
            user = {**launch.QUIET_SETTINGS, **dict(settings)}
            launch.write_settings(home / "User" / "settings.json", user)
            launch.write_settings(home / "Machine" / "settings.json", dict(machine))
            flags = ["--disable-workspace-trust"] if trusted else []
            address = stack.enter_context(launch.code_server(home, vsix, *flags))
            page = stack.enter_context(launch.browser_page())
            stack.callback(page.screenshot, path=tmp_path / "last.png")
            workspace = tmp_path / "both.code-workspace"
            workspace.write_text(json.dumps({"folders": [{"path": str(f)} for f in folders]}))
            page.goto(
                f"{address}/?workspace={workspace}" if folders else f"{address}/?folder={root}"
            )
            workbench = Workbench(page)
            expect(workbench.status).to_be_visible()
            return workbench

        yield open_project
