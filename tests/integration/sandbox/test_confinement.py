"""`confines` says yes only where a command reaches nothing of the user's."""

import shlex
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from assay.sandbox import mounts
from assay.sandbox.isolation import Isolation


@pytest.fixture
def folder(monkeypatch):
    """A place for this test's sockets, which are the only ones that count."""
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder, every = Path(name).resolve(), mounts._sockets
        monkeypatch.setattr(mounts, "_sockets", lambda: {s for s in every() if s.parent == folder})
        yield folder


async def connects(bench, server):
    script = f"import socket; socket.socket({server.family}).connect({server.getsockname()!r})"
    done = await bench.run(shlex.join([sys.executable, "-c", script]))
    assert done.exit_code == 0 or "ConnectionRefusedError" in done.output, done.output
    return done.exit_code == 0


async def test_only_the_overlay_confines(bench, folder):
    confined = bench.method == "overlay"
    with (
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(str(folder / "my service"), family=socket.AF_UNIX) as service,
    ):
        assert await bench.isolation.confines() == confined
        assert [await connects(bench, each) for each in (port, service)] == [not confined] * 2
    await bench.run(f"touch {folder}/written")
    assert (folder / "written").exists() != confined


async def test_a_socket_that_the_overlay_does_not_hide(overlay, folder, monkeypatch):
    table = {**mounts.mount_table(), folder / "mounted": "tmpfs"}
    monkeypatch.setattr(mounts, "mount_table", lambda: table)
    assert await overlay.isolation.confines()

    with socket.create_server(str(folder / "my service"), family=socket.AF_UNIX) as service:
        assert await connects(overlay, service)
        assert not await overlay.isolation.confines()


async def test_an_overlay_that_does_not_work_does_not_confine(root, monkeypatch):
    monkeypatch.setenv("PATH", str(root))

    assert not await Isolation(root, "overlay").confines()
