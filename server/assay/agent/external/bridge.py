"""A script that an agent starts as its MCP server. It joins its stdio to the task's port.

It imports nothing from Assay, so that it starts at once.
"""

import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path


def _send(link: socket.socket) -> None:
    with suppress(OSError):
        while data := sys.stdin.buffer.readline():
            link.sendall(data)
    os._exit(0)


def _main() -> None:
    port, token = Path(sys.argv[1]).read_bytes().split()
    link = socket.create_connection(("127.0.0.1", int(port)))
    link.sendall(token + b"\n")
    threading.Thread(target=_send, args=(link,)).start()
    with suppress(OSError):
        while data := link.recv(65536):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    _main()
