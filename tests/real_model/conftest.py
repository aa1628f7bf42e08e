"""Tests against a real llama.cpp server. They are collected only if ASSAY_TEST_MODEL is set."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.real_model.smol import model_file

collect_ignore_glob = [] if os.environ.get("ASSAY_TEST_MODEL") else ["test_*.py"]


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    """The server's address."""
    program = shutil.which("llama-server")
    if program is None:
        pytest.fail("llama-server is not on PATH. conda-forge has it as 'llama.cpp=*=cpu*'.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --ctx-size 8192 --parallel 1 --seed 1"
    # A build for any x86 processor is quick only at float32, which it hands to BLAS.
    options += " --flash-attn off --cache-type-k f32 --cache-type-v f32"
    # Its threads spin while they wait for each other, which crawls on a busy machine.
    threads = max((os.cpu_count() or 1) // 2, 1)
    command = [program, "--model", model_file(), "--threads", str(threads), *options.split()]
    log = tmp_path_factory.mktemp("llama") / "log"
    with log.open("w") as output:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        url = f"http://127.0.0.1:{port}"
        while not _is_ready(url):
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield url
    finally:
        server.kill()
        server.wait()


def _is_ready(url):
    with suppress(OSError), build_opener(ProxyHandler({})).open(f"{url}/health", timeout=5):
        return True
    return False


def pytest_itemcollected(item):
    """Every test in this folder is slow."""
    item.add_marker(pytest.mark.slow)
