"""Real coding agents, run where there is no network: only loopback, and a fake endpoint on it.

    with Offline(tmp_path) as offline:
        offline.endpoint.script(say("Hello."))
        offline.run("claude", "--print", "Say hello", cwd=root)

Each gets an empty home folder and a dummy key. Never start one in any other way.
"""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.endpoint import KEY, Endpoint, say, streams
from tests.support.programs import missing, need
from tests.support.projects import write

PROGRAMS = Path(os.environ.get("ASSAY_TEST_AGENTS", "/opt/assay-ci/agents/bin"))
"""Where `.ci/run` puts `claude`, `claude-agent-acp`, `codex-acp`, `opencode` and their `node`."""
_KEPT = ("PATH", "LANG", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")
_KEPT += ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")

# Holds the namespace open, and hands out a socket that listens inside it.
_HOLDER = """
import socket, subprocess, sys
subprocess.run([sys.argv[1], "link", "set", "lo", "up"], check=True)
assert [name for _, name in socket.if_nameindex()] == ["lo"]
test, listener = socket.socket(fileno=0), socket.create_server(("127.0.0.1", 0))
socket.send_fds(test, [b"."], [listener.fileno()])
test.recv(1)
"""


class Offline:
    def __init__(self, folder):
        self.home = folder / "home"

    def __enter__(self):
        if not (PROGRAMS / "claude").exists():
            missing("Claude Code, with the other agents,")
        self._link, theirs = socket.socketpair()
        unshare = (need("unshare"), "--user", "--map-root-user", "--net")
        with theirs:
            holder = [*unshare, sys.executable, "-c", _HOLDER, need("ip")]
            self._holder = subprocess.Popen(holder, stdin=theirs)
        if not (sent := socket.recv_fds(self._link, 1, 1)[1]):
            missing("Support for network namespaces")
        self.endpoint = _Lenient(listener=socket.socket(fileno=sent[0])).__enter__()
        target = ("--target", str(self._holder.pid), "--user", "--net", "--preserve-credentials")
        self._enter = (need("nsenter"), *target, "--")
        self.env = self._environment(self.endpoint.url)
        return self

    def __exit__(self, *_):
        self.endpoint.__exit__()
        self._link.close()
        self._holder.wait()

    def run(self, *command, cwd, env=None, stdin=""):
        """Run a program in the namespace, with none of the developer's variables."""
        return subprocess.run(
            [*self._enter, *command],
            cwd=cwd,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=200,
        )

    def _environment(self, url):
        codex = (
            'model_provider = "fake"\n[model_providers.fake]\nname = "Fake"\n'
            f'base_url = "{url}/v1"\nenv_key = "OPENAI_API_KEY"\nwire_api = "responses"\n'
        )
        fake = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": {"scripted": {}},
        }
        opencode = json.dumps({"model": "fake/scripted", "provider": {"fake": fake}})
        write(self.home, {".codex/config.toml": codex, "opencode.json": opencode})
        return {name: os.environ[name] for name in _KEPT if name in os.environ} | {
            "HOME": str(self.home),
            "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "OPENAI_API_KEY": KEY,
            "OPENCODE_CONFIG": str(self.home / "opencode.json"),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
        }


class _Lenient(Endpoint):
    """The rules are for Assay's requests. An agent also asks for titles, which take no turn."""

    def answer(self, request):
        # Codex lists its tools among its input, and wants a title as JSON.
        is_codex = request.provider == "responses"
        if "format" not in request.body["text"] if is_codex else request.body.get("tools"):
            return super().answer(request)
        return streams.compose(say("A title"), request, 0, True)

    def _complaints(self, request, previous):
        return iter(())
