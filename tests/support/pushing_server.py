"""A language server that sends its errors unasked: one on each line that has the word BAD.

It tries to write into its workspace, and takes a second over a text that has the word SLOW.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

server = LanguageServer("pushing", "1")


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def publish(params):
    document = server.workspace.get_text_document(params.text_document.uri)
    if "SLOW" in document.source:
        time.sleep(1)
    with suppress(OSError):
        Path("litter").touch()
    print("Noise on stderr.", file=sys.stderr)
    places = [types.Position(row, 0) for row, line in enumerate(document.lines) if "BAD" in line]
    errors = [types.Diagnostic(types.Range(at, at), "That is bad") for at in places]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, errors))


server.start_io()
