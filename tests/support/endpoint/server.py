"""The endpoint itself: its script, its record of requests, and HTTP."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.endpoint import clouds, responses, rules, streams
from tests.support.endpoint.received import Received
from tests.support.endpoint.turns import Gate, Heartbeats, Recording, Status, TooLong, call

KEY = "dummy-key-for-the-fake-endpoint"
_PROVIDERS = {
    "/v1/messages": "anthropic",
    "/v1/chat/completions": "openai",
    "/v1/responses": "responses",
}

UNCOVERED = "no test runs these lines of your change"


class Endpoint:
    """`key=None` asks for no key. `template_tools=False` is llama.cpp with a tool-less template.

    `pages` maps any other path to the JSON that is served there, or to a function that gives it.
    `responses`, as a provider, is `openai` with that API. `listener` is a socket to serve on.

    Told of lines that no test runs, it finishes again, outside the script and `requests`. A test of
    that notice sets `scripts_the_notice`.
    """

    def __init__(self, *, context_limit=None, key=KEY, template_tools=True, listener=None):
        self._listener = listener
        self.context_limit = context_limit
        self.key = key
        self.template_tools = template_tools
        self.scripts_the_notice = False
        self.pages = {}
        self.requests = []
        self.refusals = []
        self.turns = deque()
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._gates = []
        self._previous = {}
        self.thoughts = {}

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        if self._listener:
            self._server.socket.close()
            self._server.socket = self._listener
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        for gate in self._gates:
            gate.open()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *turns):
        self.turns.extend(turns)

    def base_url(self, provider="anthropic"):
        return self.url if provider in ("anthropic", "bedrock") else f"{self.url}/v1"

    def env(self, provider="anthropic"):
        if provider == "responses":
            return {**self.env("openai"), "ASSAY_API": provider}
        key = {f"{provider.upper()}_API_KEY": self.key} if self.key else {}
        return {
            "ASSAY_PROVIDER": provider,
            "ASSAY_BASE_URL": self.base_url(provider),
            "ASSAY_MODEL": "scripted",
            **key,
        }

    def page(self, path):
        if path == "/props" and not self.template_tools:
            return {
                "default_generation_settings": {"n_ctx": self.context_limit or 32768},
                "chat_template_caps": {"supports_tools": False, "supports_tool_calls": False},
            }
        page = self.pages.get(path)
        return page() if callable(page) else page

    def answer(self, request):
        """A `Status`, a `Recording` or a `streams.Answer`."""
        with self._lock:
            previous = self._previous.get(request.provider)
            request.extends_previous = bool(previous) and rules.extends(request, previous)
            if UNCOVERED in request.last and not self.scripts_the_notice:
                self.turns.appendleft(call("finish", summary=""))
            else:
                self.requests.append(request)
            if refused := self._admit(request, previous):
                self.refusals.append(refused.message)
                return refused
            turn = self.turns.popleft()
        try:
            return self._play(turn, request, previous)
        except Exception as error:
            # An assertion in a callable turn runs on this thread, where no test would see it.
            self.refusals.append(f"the script raised {error!r}")
            return Status(400, self.refusals[-1])

    def _admit(self, request, previous):
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        signer = bearer.removeprefix("AWS4-HMAC-SHA256 Credential=").partition("/")[0]
        if self.key and self.key not in (signer, request.headers.get("x-api-key")):
            return Status(401, f"Incorrect API key provided: {bearer}")
        if complaint := next(self._complaints(request, previous), None):
            return Status(400, complaint)
        if self.context_limit and request.tokens > self.context_limit:
            return self._too_long(request)
        if not self.turns:
            return Status(
                400, f"the script ran out; the request ended with: {request.last[-2000:]}"
            )
        self._previous[request.provider] = request
        return None

    def _complaints(self, request, previous):
        yield from rules.complaints(request, previous, self.thoughts)
        if request.provider == "responses":
            yield from responses.complaints(request.body, self.thoughts)

    def _too_long(self, request):
        limit = self.context_limit or request.tokens - 1
        return Status(400, streams.too_long_message(request.provider, request.tokens, limit))

    def _play(self, turn, request, previous):
        while callable(turn) or isinstance(turn, Gate):
            turn = self._wait_at(turn) if isinstance(turn, Gate) else turn(request)
        if isinstance(turn, TooLong):
            return self._too_long(request)
        if isinstance(turn, Status) and turn.code == 400:
            self._previous[request.provider] = previous  # What it refused may be changed.
        if isinstance(turn, Status | Recording | Heartbeats):
            return turn
        caches = request.provider != "anthropic" or "cache_control" in request.body
        cached = previous.tokens if request.extends_previous and caches else 0
        answer = streams.compose(turn, request, cached, self.template_tools)
        if request.provider == "anthropic":
            self.thoughts.update({part.id: answer.thinking for part in answer.parts if part.id})
        return answer

    def _wait_at(self, gate):
        self._gates.append(gate)
        gate.reached.set()
        if not self.closing.is_set():
            gate.opened.wait()
        return gate.turn


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        # Cancelled and killed clients hang up whenever they like.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        page = self.server.endpoint.page(self.path)
        self._json(404 if page is None else 200, page or {"error": {"message": "Not found"}})

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionResetError
        path = self.path.partition("?")[0]
        cloud, model = clouds.route(path)
        provider = "anthropic" if cloud else _PROVIDERS.get(path)
        if provider is None:
            self.do_GET()
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        port = self.client_address[1]
        body = json.loads(data) | ({"model": model} if cloud else {})
        request = Received(provider, body, headers, length, time.time(), port, self.path, cloud)
        self._send(request, self.server.endpoint.answer(request))

    def _send(self, request, answer):
        body = request.body
        if isinstance(answer, Status):
            error = answer.body or streams.error_body(request.provider, answer.code, answer.message)
            self._json(answer.code, error, answer.retry_after)
        elif isinstance(answer, Recording):
            self._stream(answer.data, None)
        elif isinstance(answer, Heartbeats):
            self._stream(answer.data, "cut")
            while not self.server.endpoint.closing.wait(0.02):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(answer.data), answer.data))
        elif request.cloud == "bedrock":
            events = streams.messages_stream(answer, body["model"])
            self._stream(clouds.aws_frames(events), answer.fault)
        elif request.provider == "responses":
            events = responses.stream(answer, body, self.server.endpoint.thoughts)
            self._stream("".join(events).encode(), answer.fault)
        elif request.provider == "anthropic":
            events = streams.messages_stream(answer, body["model"])
            self._stream("".join(events).encode(), answer.fault)
        elif body.get("stream"):
            with_usage = body.get("stream_options", {}).get("include_usage")
            events = streams.chat_stream(answer, body["model"], with_usage)
            self._stream("".join(events).encode(), answer.fault)
        else:
            self._json(200, streams.chat_completion(answer, body["model"]))

    def _json(self, code, value, retry_after=None):
        data = json.dumps(value).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, data, fault):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        chunk = b"%x\r\n%s\r\n" % (len(data), data) if data else b""
        self.close_connection |= fault in ("stall", "cut")
        self.wfile.write(chunk if fault in ("stall", "cut") else chunk + b"0\r\n\r\n")
        if fault == "stall":
            self.server.endpoint.closing.wait()
