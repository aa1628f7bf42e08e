"""A proxy on loopback that stands between an agent and a Chat Completions endpoint."""

import http.client
import json
import socket
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from assay.config.settings import Settings
from assay.models.providers import provider_for


@dataclass
class Exchange:
    request: dict
    seen: object
    """What `observe` returned as the request arrived."""
    seconds: float = 0
    error: str = ""
    body: bytearray = field(default_factory=bytearray)

    @property
    def reply(self):
        """The text, the calls, the finish reason and the usage, whether streamed or not."""
        body = self.body.decode(errors="replace")
        events = [line[5:] for line in body.split("\n") if line.startswith("data:")]
        reply, calls = {"text": "", "stop": None, "usage": {}}, {}
        for chunk in filter(None, map(_object, events or [body])):
            reply["usage"] = chunk.get("usage") or reply["usage"]
            for choice in chunk.get("choices") or ():
                part = choice.get("delta") or choice.get("message") or {}
                reply["text"] += part.get("content") or ""
                reply["stop"] = choice.get("finish_reason") or reply["stop"]
                for piece in part.get("tool_calls") or ():
                    function, index = piece.get("function") or {}, piece.get("index")
                    if name := function.get("name"):
                        calls[index] = {"name": name, "arguments": ""}
                        reply.setdefault("calls", []).append(calls[index])
                    if index in calls:
                        calls[index]["arguments"] += function.get("arguments") or ""
        return {"calls": []} | reply


def _object(text):
    with suppress(ValueError):
        return value if isinstance(value := json.loads(text), dict) else None


class Recorder:
    """Passes everything on to `base_url`, with `overrides` in each request for a reply.

    It alone holds the endpoint's key, so no agent and no transcript sees it.
    """

    def __init__(self, base_url, overrides, observe):
        self.upstream = urlsplit(base_url.rstrip("/"))
        self.overrides, self.observe = overrides, observe
        self._key = provider_for(Settings("openai", base_url=base_url)).key
        self.exchanges = []
        self.sockets = []

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.recorder = self
        self._server.daemon_threads = False
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        # A model that is still at work on this task would slow the next one.
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._server.server_close()

    def forward(self, method, path, data):
        secure = self.upstream.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        connection = kind(self.upstream.netloc)
        # Self-hosted servers describe their model in pages beside /v1.
        if path.startswith("/v1/"):
            path = self.upstream.path + path.removeprefix("/v1")
        else:
            path = self.upstream.path.removesuffix("/v1") + path
        headers = {"Content-Type": "application/json", "Connection": "close"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        connection.request(method, path, data, headers)
        self.sockets.append(connection.sock)
        return connection.getresponse()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._relay(None, Exchange({}, None))

    def do_POST(self):
        recorder = self.server.recorder
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.endswith("/chat/completions"):
            self._relay(data, Exchange({}, None))
            return
        request = json.loads(data) | recorder.overrides
        if request.get("stream"):
            request["stream_options"] = {"include_usage": True}
        recorder.exchanges.append(exchange := Exchange(request, recorder.observe()))
        self._relay(json.dumps(request).encode(), exchange)

    def _relay(self, data, exchange):
        started = time.monotonic()
        try:
            with closing(self.server.recorder.forward(self.command, self.path, data)) as response:
                if response.status != 200:
                    exchange.error = f"status {response.status}"
                self.send_response(response.status)
                self.send_header("Content-Type", response.getheader("Content-Type", ""))
                self.end_headers()
                while piece := response.read1():
                    exchange.body += piece
                    self.wfile.write(piece)
        except (OSError, http.client.HTTPException) as error:
            exchange.error = exchange.error or str(error)
        exchange.seconds = time.monotonic() - started
