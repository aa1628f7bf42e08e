"""Every request gets an answer, whatever it holds and whenever it comes."""

import json
import os
import subprocess

import pytest

from tests.support.calc import SOURCE, fix
from tests.support.cli import COMMAND


class Wire:
    def __init__(self, process):
        self.process, self.notes = process, []

    def write(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def read(self):
        length = int(self.process.stdout.readline().split()[1])
        while self.process.stdout.readline().strip():
            pass
        return json.loads(self.process.stdout.read(length))

    def until(self, wanted):
        while not wanted(message := self.read()):
            if "id" in message and "method" in message:
                self.send(id=message["id"], error={"code": -32601, "message": "Unknown method"})
            self.notes.append(message)
        return message

    def ask(self, method, params=None):
        self.send(id="ours", method=method, params=params)
        return self.until(lambda message: message.get("id") == "ours")

    def code(self, method, params=None):
        return self.ask(method, params)["error"]["code"]

    def initialize(self, root):
        self.ask("initialize", {"processId": None, "rootUri": root.as_uri(), "capabilities": {}})
        self.send(method="initialized", params={})


@pytest.fixture
def wire(calc, endpoint):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = os.environ | endpoint.env("openai")
    with subprocess.Popen([*COMMAND, "serve"], env=env, **pipes) as process:
        yield Wire(process)
        process.stdin.close()


def test_requests_out_of_turn_and_unreadable_ones_get_the_specified_codes(calc, wire):
    document = {"textDocument": {"uri": (calc / "calc.py").as_uri()}}
    here, nowhere = ({"line": 0, "character": column} for column in (0, -1))
    place = {"start": here, "end": here}
    odd = {"diagnostics": [{"range": place, "message": "", "severity": 0}]}

    wire.send(method="textDocument/didSave", params=document)
    assert wire.code("textDocument/hover", document | {"position": here}) == -32002
    wire.initialize(calc)
    assert wire.code("textDocument/hover", document | {"position": nowhere}) == -32602
    asked = document | {"range": place, "context": odd}
    assert wire.code("textDocument/codeAction", asked) == -32602
    assert wire.code("workspace/executeCommand") == -32602
    assert wire.code("no/such") == -32601
    for body, code in ((b"{", -32700), (b"[]", -32600)):
        wire.write(body)
        assert wire.until(lambda message: "error" in message)["error"]["code"] == code
    assert wire.ask("textDocument/hover", document | {"position": here})["result"] is None
    wire.ask("shutdown")
    assert wire.code("textDocument/hover", document | {"position": here}) == -32600
    wire.send(method="exit")
    assert wire.process.wait() == 0


def test_a_client_that_applies_no_edits_is_told_how_to(calc, endpoint, wire):
    def do(command, argument):
        params = {"command": f"assay.{command}", "arguments": [argument]}
        return wire.ask("workspace/executeCommand", params)

    endpoint.script(fix())
    wire.initialize(calc)
    task = do("start", "Fix add")["result"]["task"]
    ended = wire.until(lambda message: "to review" in str(message))
    (hunk,) = do("status", {})["result"]["tasks"][0]["hunks"]

    refused = do("accept", {"hunks": [hunk["id"]]})

    assert f"`assay apply {task}`" in ended["params"]["message"]
    assert f"`assay apply {task}`" in refused["error"]["message"]
    assert do("status", {})["result"]["tasks"][0]["hunks"] == [hunk]
    assert (calc / "calc.py").read_text() == SOURCE
