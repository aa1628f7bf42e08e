"""Running the language server on stdin and stdout, until the editor exits or a signal comes."""

import asyncio
import logging
import os
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from pygls.io_ import StdoutWriter, run_async

from assay.lsp.server import Server
from assay.redaction.messages import log_to_stderr
from assay.system.background import on_signal_to_end


def serve() -> NoReturn:
    log_to_stderr()
    # pygls logs a traceback for every refusal, though the editor is told of each.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    # The protocol gets private copies, so that no print and no child process can reach it.
    incoming, outgoing = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    loop = asyncio.new_event_loop()
    status = loop.run_until_complete(_serve(incoming, outgoing))
    sys.stderr.flush()
    # Everything is closed and saved. A thread that is still importing an SDK is not worth a wait.
    os._exit(status)


async def _serve(incoming: int, outgoing: int) -> int:
    loop, server, reader = asyncio.get_running_loop(), Server(), asyncio.StreamReader()
    server.protocol.set_writer(_Writer(os.fdopen(outgoing, "wb")))
    threading.Thread(target=_pump, args=(incoming, loop, reader), daemon=True).start()
    on_signal_to_end(server.exiting.set)
    reading = asyncio.create_task(
        run_async(threading.Event(), reader, server.protocol, None, server.report_server_error)
    )
    reading.add_done_callback(lambda _: server.exiting.set())
    await server.exiting.wait()
    reading.cancel()
    await server.close()
    return 0 if server.was_shut_down else 1


def _pump(stream: int, loop: asyncio.AbstractEventLoop, reader: asyncio.StreamReader) -> None:
    with suppress(OSError):
        while chunk := os.read(stream, 1 << 16):
            loop.call_soon_threadsafe(reader.feed_data, chunk)
    loop.call_soon_threadsafe(reader.feed_eof)


class _Writer(StdoutWriter):
    def write(self, data: bytes) -> None:
        # When the editor has died, the tasks must still be ended and saved.
        with suppress(OSError):
            super().write(data)
