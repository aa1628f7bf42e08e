import os

import pytest

from tests.support import programs
from tests.support.cli import COMMAND
from tests.support.home import root  # noqa: F401 (a fixture)
from tests.support.index import Index

_OF_PACKAGE_MANAGERS = ("PIP_", "UV_", "NPM_", "PNPM_", "VIRTUAL_ENV", "XDG_DATA_HOME")


@pytest.fixture(autouse=True)
def index(private_environment, home, monkeypatch):
    """Every package manager uses this index and no other, also where a test runs it itself."""
    for name in [name for name in os.environ if name.upper().startswith(_OF_PACKAGE_MANAGERS)]:
        monkeypatch.delenv(name)
    with Index() as index:
        for name, value in index.env.items():
            monkeypatch.setenv(name, value)
        yield index


@pytest.fixture
def command(request):
    """What starts the language server on each kind of machine."""
    restricted, server = programs.without_user_namespaces(), (*COMMAND, "serve")
    if request.param != "no user namespaces":
        return ("env", f"ASSAY_ISOLATION={request.param}", *server)
    return (*restricted, *server)
