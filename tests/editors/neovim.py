"""Neovim in a terminal. Keys go in as a user's would; Lua is for looking inside."""

import json
import re
import subprocess
from pathlib import Path

from tests.editors.terminal import PATIENCE, Terminal
from tests.support import programs

PLUGIN = Path(__file__).parents[2] / "editors" / "nvim"
CONVERSATION = "vim.fn.bufnr('assay://conversation')"


def with_plugin(init=""):
    """An init.lua with the manual's lines for installing and for the statusline."""
    return f"""
    vim.opt.runtimepath:append([[{PLUGIN}]])
    vim.o.statusline = "%f %m%=%{{v:lua.require'assay'.statusline()}} %l:%c"
    {init}
    """


class Neovim(Terminal):
    def __init__(self):
        self.program = programs.need("nvim")
        super().__init__()

    def open(self, root, file, init, attached=True):
        (self.sockets / "init.lua").write_text(f"vim.o.swapfile = false\n{init}")
        options = ["--clean", "-u", self.sockets / "init.lua", "--listen", self.sockets / "nvim"]
        self.start([self.program, *options, "--", file], root)
        self.until((self.sockets / "nvim").exists, "Neovim to listen")
        if attached:
            self.until_attached()
        return self

    def until_attached(self):
        self.until_lua("#vim.lsp.get_clients({ name = 'assay', bufnr = 0 }) == 1")

    def lua(self, expression):
        source = f"vim.json.encode(({expression}))".replace("'", "''")
        remote = [self.program, "--clean", "--headless", "--server", self.sockets / "nvim"]
        done = subprocess.run(
            [*remote, "--remote-expr", f"luaeval('{source}')"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def until_lua(self, expression):
        return self.until(lambda: self.lua(expression), expression)

    def command(self, line):
        self.enter(f":{line}")

    def text(self):
        return "".join(f"{line}\n" for line in self.lua("vim.fn.getline(1, '$')"))

    def until_in(self, name):
        self.until(lambda: self.lua("vim.fn.expand('%:t')") == name, f"the buffer {name}")

    def go_to(self, text):
        """Put the cursor at the start of the conversation's first line that has `text`."""
        self.until_lua("vim.fn.mode() == 'n'")
        self.command("call win_gotoid(bufwinid('assay://conversation'))")
        self.until_in("conversation")
        self.until(lambda: text in self.text(), f"{text!r} in the conversation")
        # One command finds the line and goes there, since a redraw may move it at any time.
        pattern = json.dumps(rf"\V\C{text}", ensure_ascii=False)
        self.command(f"call cursor(match(getline(1, '$'), {pattern}) + 1, 1)")

    def highlights_of(self, text):
        """The groups on the conversation's first line that has `text`."""
        lines, marks = self.lua(
            f"{{ vim.fn.getbufline({CONVERSATION}, 1, '$'), "
            f"vim.api.nvim_buf_get_extmarks({CONVERSATION}, -1, 0, -1, {{ details = true }}) }}"
        )
        row = next(number for number, line in enumerate(lines) if text in line)
        on_row = (details for _, at, _, details in marks if at == row)
        return [details.get("hl_group") or details.get("line_hl_group") for details in on_row]

    def execute(self, command, argument):
        """Send a command to the server directly."""
        params = json.dumps({"command": command, "arguments": [argument]})
        answer = self.lua(
            "vim.lsp.get_clients({ name = 'assay' })[1]:request_sync('workspace/executeCommand', "
            f"vim.json.decode([==[{params}]==]), {PATIENCE * 1000})"
        )
        assert "err" not in answer, answer
        # Lua's empty table arrives as a list.
        return dict(answer).get("result")

    def task(self, condition=lambda task: task["outcome"] and not task["checking"]):
        """The latest task, once it has ended or meets `condition`."""

        def latest():
            tasks = self.execute("assay.status", {})["tasks"]
            return tasks and condition(_Nullable(tasks[-1])) and _Nullable(tasks[-1])

        return self.until(latest, "the task")

    def choose(self, title):
        """Choose from the standard code action menu."""
        self.type("gra")
        self.pick(title)

    def pick(self, title):
        screen = self.sees("Type number")
        entry = re.search(rf"^(\d+)[:.] .*{re.escape(title)}", screen, re.M)
        assert entry, f"{title!r} is not offered:\n{screen}"
        self.enter(entry[1])


class _Nullable(dict):
    """Neovim 0.11 drops JSON's nulls."""

    def __missing__(self, _):
        return None
