"""A real terminal, in a tmux server of its own, with an editor in it."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support import programs

PATIENCE = 90


class Terminal:
    def __init__(self):
        self.tmux = programs.need("tmux")
        # pytest's own folders make paths that are too long for a socket.
        self.sockets = Path(tempfile.mkdtemp(prefix="assay-"))

    def start(self, command, cwd, columns=130, lines=40):
        settings = self.sockets / "tmux.conf"
        settings.write_text("set -s escape-time 0\nset -g status off\nset -g remain-on-exit on\n")
        size = ["-x", str(columns), "-y", str(lines)]
        self._run("-f", settings, "new-session", "-d", *size, "-c", cwd, *command)

    def close(self):
        self._run("kill-server", check=False)
        shutil.rmtree(self.sockets, ignore_errors=True)

    def _run(self, *arguments, check=True):
        return subprocess.run(
            [self.tmux, "-u", "-S", self.sockets / "tmux", *arguments],
            env={**os.environ, "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            check=check,
        ).stdout

    def type(self, text):
        self._run("send-keys", "-l", "--", text)

    def press(self, *keys):
        self._run("send-keys", *keys)

    def enter(self, text):
        self.type(text)
        self.press("Enter")

    def click(self, text):
        lines = self.sees(text).splitlines()
        row = next(number for number, line in enumerate(lines, 1) if text in line)
        place = f"\x1b[<0;{lines[row - 1].index(text) + 1};{row}"
        self.type(f"{place}M{place}m")

    def screen(self):
        return self._run("capture-pane", "-p")

    def until(self, condition, what="a condition"):
        """The first true value of `condition()`."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise AssertionError(f"Waited in vain for {what}. The screen:\n{self.screen()}")
            time.sleep(0.2)
        return value

    def sees(self, *texts):
        """The screen, once it shows all of `texts`."""

        def showing():
            screen = self.screen()
            return all(text in screen for text in texts) and screen

        return self.until(showing, f"{texts} to be shown")

    def until_exited(self):
        self.until(lambda: "1" in self._run("display-message", "-p", "#{pane_dead}"), "the exit")

    def stops_seeing(self, text):
        self.until(lambda: text not in self.screen(), f"{text!r} to go")

    def file_becomes(self, file, content):
        """Wait until `file` holds exactly `content`, or is gone if that is None."""
        wanted = content.encode() if isinstance(content, str) else content
        try:
            self.until(lambda: _bytes(file) == wanted, f"{file.name} to hold {wanted!r}")
        except AssertionError as error:
            error.add_note(f"It holds {_bytes(file)!r}")
            raise


def _bytes(file):
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None
