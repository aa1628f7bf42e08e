"""Running the MCP server on stdin and stdout, until the client exits or a signal comes."""

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from assay.core.errors import AssayError
from assay.core.text import printable
from assay.engine.running.request import request_for, root_for
from assay.engine.tool_session import UNNAMED_TASK
from assay.redaction.messages import log_to_stderr

_REFUSED = 2


def serve(
    root: Path | None, file: Path | None, checks: Sequence[str], cases: Sequence[str]
) -> NoReturn:
    log_to_stderr()
    try:
        from assay.mcp.server import Tools
    except ImportError as error:
        _refuse(
            f"`assay mcp` needs the MCP SDK, version 2 ({error}). In a clone of Assay, install it "
            "with its extra: uv tool install '.[mcp]'"
        )
    try:
        task = None if file else UNNAMED_TASK
        tools = Tools(root_for(root), request_for(task, file=file, checks=checks, cases=cases))
    except AssayError as error:
        _refuse(str(error))
    status = asyncio.new_event_loop().run_until_complete(tools.serve())
    sys.stderr.flush()
    # Everything is closed and saved. After a signal, the SDK's thread still waits on stdin.
    os._exit(status)


def _refuse(message: str) -> NoReturn:
    sys.stderr.write(f"assay: {printable(message)}\n")
    sys.exit(_REFUSED)
