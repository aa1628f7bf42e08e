"""The least that a pygls server can be: the yardstick for start-up and latency."""

from lsprotocol import types
from pygls.lsp.server import LanguageServer

server = LanguageServer("empty", "0")
server.feature(types.TEXT_DOCUMENT_CODE_ACTION)(lambda params: [])
server.feature(types.TEXT_DOCUMENT_HOVER)(lambda params: None)

if __name__ == "__main__":
    server.start_io()
