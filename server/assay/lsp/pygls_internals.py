"""Every use of a name that pygls does not document. Check these when its version changes."""

from collections.abc import Callable, Mapping
from typing import Any

from cattrs import Converter
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol


def send_json(protocol: JsonRPCProtocol, message: Mapping[str, object]) -> None:
    """Send a JSON-RPC message as plain data. The public methods require lsprotocol's classes."""
    protocol._send_data({"jsonrpc": "2.0", **message})


def fail_request(protocol: JsonRPCProtocol, request: Any, error: JsonRpcException) -> None:
    """Raise `error` in the code that awaits the client's reply to `request`."""
    protocol._handle_response(request, None, error.to_response_error())


def converter_of(protocol: JsonRPCProtocol) -> Converter:
    """The converter between JSON and lsprotocol's classes, which is slow to build again."""
    converter: Converter = protocol._converter
    return converter


def replace_handlers(protocol: JsonRPCProtocol, handlers: Mapping[str, Callable[..., Any]]) -> None:
    """Handle these methods instead of pygls. With `feature`, its own handlers would run too."""
    protocol.fm.builtin_features.update(handlers)
