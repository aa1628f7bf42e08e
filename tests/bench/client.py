"""A bare LSP client, so that what is timed is the server."""

import json
import subprocess
import time
from pathlib import Path

from tests.bench.stage import environment, program
from tests.support.changes import whole_state

ASSAY = [program("assay", "assay"), "serve"]
EMPTY = [program("assay", "python"), str(Path(__file__).with_name("empty_server.py"))]
_NEOVIM = json.loads((Path(__file__).parents[2] / "tests/data/clients/neovim.json").read_text())


class Client:
    def __init__(self, command, root, env=None, **options):
        self.root, self.state, self._id = root, {"tasks": []}, 0
        self.diagnostics = {}
        started = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            cwd=root,
            env=env or environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        start = {"rootUri": root.as_uri(), "initializationOptions": {"state": "changes", **options}}
        self.request("initialize", {**_NEOVIM, **start, "processId": None})
        self.seconds_to_initialize = time.perf_counter() - started
        self.notify("initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.stdout.read()
        self.process.wait()

    def open(self, name, text=None):
        document = {"uri": (self.root / name).as_uri()}
        text = (self.root / name).read_text() if text is None else text
        item = {**document, "languageId": "python", "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})
        return document

    def actions(self, document, line):
        place = {"line": line, "character": 0}
        params = {"range": {"start": place, "end": place}, "context": {"diagnostics": []}}
        return self.request("textDocument/codeAction", {"textDocument": document, **params})

    def do(self, command, *arguments):
        return self.request(
            "workspace/executeCommand", {"command": command, "arguments": arguments}
        )

    def until(self, condition):
        """Read on until `condition` holds of the latest task."""
        self.wait(lambda: self.state["tasks"] and condition(self.state["tasks"][-1]))
        return self.state["tasks"][-1]

    def wait(self, condition):
        while not condition():
            self._read()

    def notify(self, method, params):
        self._send({"method": method, "params": params})

    def request(self, method, params):
        self._id += 1
        self._send({"id": self._id, "method": method, "params": params})
        while (message := self._read()).get("id") != self._id or "method" in message:
            pass
        if "error" in message:
            raise RuntimeError(message["error"])
        return message["result"]

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _read(self):
        length = int(self.process.stdout.readline().split(b":")[1])
        while self.process.stdout.readline().strip():
            pass
        message = json.loads(self.process.stdout.read(length))
        if message.get("method") == "assay/changes":
            self.state = whole_state(self.state, message["params"])
        elif message.get("method") == "textDocument/publishDiagnostics":
            self.diagnostics[message["params"]["uri"]] = message["params"]["diagnostics"]
        elif "method" in message and "id" in message:
            self._send({"id": message["id"], "result": None})
        return message
