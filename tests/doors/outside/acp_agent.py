"""A small ACP agent that plays the turns in a folder's `turns`, and adds what it hears to `log`."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

FOLDER = Path(sys.argv[1])


def log(**entry):
    with (FOLDER / "log").open("a") as file:
        print(json.dumps(entry), file=file)


def send(file, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=file, flush=True)


def ask(out, back, method, **params):
    send(out, id=1, method=method, params=params)
    return json.loads(back.readline()).get("result")


def update(kind, **fields):
    params = {"sessionId": "s1", "update": {"sessionUpdate": kind, **fields}}
    send(sys.stdout, method="session/update", params=params)


class Agent:
    def open(self, params):
        (server,) = params["mcpServers"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        tools = subprocess.Popen([server["command"], *server["args"]], **pipes)
        self.tools, self.cwd = (tools.stdin, tools.stdout), Path(params["cwd"])
        hello = {"capabilities": {}, "clientInfo": {"name": "scripted", "version": "1"}}
        ask(*self.tools, "initialize", protocolVersion="2025-06-18", **hello)
        send(tools.stdin, method="notifications/initialized")
        log(tools=[tool["name"] for tool in ask(*self.tools, "tools/list")["tools"]])
        return {"sessionId": "s1"}

    def prompt(self, params):
        log(prompt=params["prompt"][0]["text"])
        turn, *later = json.loads((FOLDER / "turns").read_text()) or [[]]
        (FOLDER / "turns").write_text(json.dumps(later))
        for step, *arguments in turn:
            getattr(self, step)(*arguments)
        return {"stopReason": "end_turn", "usage": {"inputTokens": 100, "outputTokens": 10}}

    def say(self, text):
        update("agent_message_chunk", content={"type": "text", "text": text})

    def call(self, name, arguments):
        result = ask(*self.tools, "tools/call", name=name, arguments=arguments)
        log(result=result["content"][0]["text"])

    def permission(self, title):
        kinds = ("allow_always", "allow_once", "reject_once")
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
        update("tool_call", toolCallId=title, title=title)
        params = {"sessionId": "s1", "toolCall": {"toolCallId": title}, "options": options}
        answer = ask(sys.stdout, sys.stdin, "session/request_permission", **params)
        log(permission=answer["outcome"]["optionId"])

    def write(self, path, text):
        try:
            (self.cwd / path).write_text(text)
        except OSError as error:
            log(unwritten=error.strerror)

    def shell(self, command):
        subprocess.run(command, shell=True, cwd=self.cwd, stdin=subprocess.DEVNULL, stdout=2)

    def spawn(self, command):
        subprocess.Popen(command.split(), start_new_session=True, stdin=subprocess.DEVNULL)

    def crash(self, words):
        print(words, file=sys.stderr, flush=True)
        os._exit(7)

    def hang(self):
        threading.Event().wait()

    def sign_out(self):
        raise PermissionError


def main():
    agent = Agent()
    methods = {
        "initialize": lambda _: {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}},
        "session/new": agent.open,
        "session/load": lambda params: (agent.say("A replay."), agent.open(params))[1],
        "session/prompt": agent.prompt,
    }
    for message in map(json.loads, sys.stdin):
        if method := methods.get(message.get("method")):
            try:
                send(sys.stdout, id=message["id"], result=method(message["params"]))
            except PermissionError:
                send(sys.stdout, id=message["id"], error={"code": -32000, "message": "Sign in"})


main()
