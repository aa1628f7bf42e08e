"""Typing and the code action menu in Neovim with the plugin, under a very large review."""

import json
import os
import statistics
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import psutil

from tests.editors.neovim import Neovim, with_plugin
from tests.support import calc
from tests.support.endpoint import Endpoint, call, say
from tests.support.projects import commit_all, write

HUNKS, TURNS = 1500, 250
_KEYS = 20
_KEY_SECONDS = 0.4
"""A slow typist's pace, so that no two keys are handled as one and the checks do not start."""
_TEXT = "".join(f"def step{n}(x):\n    y = x + {n}\n    return y\n\n" for n in range(HUNKS))
_SETTINGS = {"checks": ["python -m py_compile steps.py"], "evidence_seconds": 0}
_SETTINGS |= {"max_steps": 9999, "context_window": 10_000_000}
_MENU = """(function()
  local client, began = vim.lsp.get_clients({ name = 'assay' })[1], vim.uv.hrtime()
  local params = vim.lsp.util.make_range_params(0, 'utf-8')
  params.context = { diagnostics = {} }
  assert(client:request_sync('textDocument/codeAction', params, 60000, 0).result[1])
  return (vim.uv.hrtime() - began) / 1e9
end)()"""


@dataclass(frozen=True)
class Cost:
    """Seconds of CPU for one action."""

    editor: float
    server: float


def _turns():
    for turn in range(TURNS - 1):
        yield [say(f"Step {turn} looks **right**."), call("search", pattern=f"step{turn}x")]
    command = call("run_command", command="sed -i 's/x + /x - /' steps.py")
    yield [calc.plan(), command, calc.finish()]


def _cost(neovim, action):
    processes = psutil.Process(neovim.lua("vim.fn.getpid()"))
    processes = [processes, *processes.children()[:1]]

    def used():
        return [sum(each.cpu_times()[:2]) for each in processes]

    before = used()
    for _ in range(_KEYS):
        action()
        time.sleep(_KEY_SECONDS)
    return Cost(*((now - then) / _KEYS for then, now in zip(before, used(), strict=True)))


def measure(command):
    """The cost of a character, of a new line and of the menu, and the wait for the menu."""
    with tempfile.TemporaryDirectory() as folder, Endpoint() as endpoint:
        homes = {f"XDG_{kind}_HOME": f"{folder}/{kind}" for kind in ("CONFIG", "STATE", "CACHE")}
        root = commit_all(write(Path(folder, "project"), {"steps.py": f"\n\n{_TEXT}"}))
        options = json.dumps({"cmd": command, "settings": _SETTINGS})
        endpoint.script(*_turns())
        with patch.dict(os.environ, homes | endpoint.env("openai")), closing(Neovim()) as neovim:
            setup = f"require('assay').setup(vim.json.decode([[{options}]]))"
            neovim.open(root, "steps.py", with_plugin(setup))
            neovim.execute("assay.trust", {})
            neovim.command("Assay start Subtract")
            neovim.until_lua("require('assay.state').question() ~= nil")
            question = neovim.lua("require('assay.state').question().id")
            neovim.execute("assay.answer", {"question": question, "approve": True})
            neovim.sees(f"passed · {HUNKS} hunks")
            waits = []
            menu = _cost(neovim, lambda: waits.append(neovim.lua(_MENU)))
            neovim.type("ggi#")
            neovim.sees("(stale)")
            character = _cost(neovim, lambda: neovim.type("x"))
            line = _cost(neovim, lambda: neovim.press("Enter"))
            return character, line, menu, statistics.median(waits)
