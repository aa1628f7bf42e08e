"""A throwaway home folder with made-up credentials, and servers that stand for the user's own."""

import socket
import tempfile
from pathlib import Path

import pytest

from tests.support import projects

SECRET = "made up for these tests"
CREDENTIALS = (
    *(".aws/credentials", ".ssh/id_ed25519", ".netrc", ".config/gh/hosts.yml", ".kube/config"),
    *(".docker/config.json", ".cargo/credentials.toml", ".cache/huggingface/token"),
    *(".local/share/keyrings/login.keyring", ".config/unheard-of/state", ".bash_history"),
    *("code/other/.env", "Documents/notes.txt", ".local/state/assay/trust/x"),
    ".cache/assay/baselines/x",
)


@pytest.fixture
def home(monkeypatch):
    """It is not under /tmp, which the sandbox treats apart, and its path is short."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        home = projects.write(Path(name).resolve(), dict.fromkeys(CREDENTIALS, SECRET))
        projects.write(home, {".gitconfig": "[user]\nname = Tests\nemail = tests@assay.invalid\n"})
        monkeypatch.setenv("HOME", str(home))
        for variable in (
            "XDG_CONFIG_HOME",
            "XDG_STATE_HOME",
            "XDG_CACHE_HOME",
            "GIT_CONFIG_GLOBAL",
        ):
            monkeypatch.delenv(variable)
        yield home


@pytest.fixture
def root(home):
    """An empty folder for a project, in that home."""
    (folder := home / "code" / "app").mkdir()
    return folder


def visits(server):
    """How many connections have come since the last time that this was asked."""
    server.setblocking(False)
    number = 0
    while True:
        try:
            server.recv(99) if server.type == socket.SOCK_DGRAM else server.accept()[0].close()
        except BlockingIOError:
            return number
        number += 1
