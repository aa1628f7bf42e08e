"""Each commit as a draft on its parent, made with the tools that any agent has.

It is applied exactly if the files then have the commit's bytes and modes, and no other file appears
that git would list. It is inexpressible if the tools refuse the change or cannot make it.
"""

import posixpath
import re
from functools import partial
from shlex import quote

import assay
from assay.store.trust import Trust
from tests.evals.history import outcomes

_FILE, _EXECUTABLE, _ABSENT = "100644", "100755", "000000"
_READ_ON = re.compile(r"Pass start_line=(\d+) to read on\.$")
_LINE_CHARS = 2000
_FINISHES = 3
"""A doubt is put to the agent once before it is left to the user."""


class InexpressibleError(Exception):
    """The tools have no way to make this change, or they refuse it."""


class Replay:
    name = "replay"

    def trials(self, checkout, by_hand, commits):
        return ((each, "", partial(self.run, checkout, by_hand, each)) for each in commits)

    def run(self, checkout, by_hand, commit):
        checkout.go_to(commit.parent)
        with assay.Toolbox(commit.subject or None, root=checkout.root, max_attempts=1) as toolbox:
            try:
                _Drafter(toolbox, checkout, commit).draft()
            except InexpressibleError as error:
                return {"inexpressible": True, "faults": [f"INEXPRESSIBLE: {error}"]}
            for _ in range(_FINISHES):
                if toolbox.call("finish", {"summary": commit.subject}).outcome:
                    break
            result = toolbox.result()
            early = checkout.differences(commit.parent)
            toolbox.apply(force=True)
        wrong = checkout.differences(commit.id)
        record = outcomes.compare(checkout, by_hand, commit, result.outcome, result.reason)
        if early:
            record["faults"].append(f"WROTE before it was applied: {', '.join(early)}")
        if wrong:
            record["faults"].append(f"BYTES or modes are not the commit's: {', '.join(wrong)}")
        return record | {"isolation": result.isolation, "exact": not wrong}

    def columns(self, records):
        return outcomes.columns(records) | {
            "Applied exactly": outcomes.share([r["exact"] for r in records if "exact" in r]),
            "Inexpressible": sum("inexpressible" in record for record in records),
        }


class _Drafter:
    def __init__(self, toolbox, checkout, commit):
        self._toolbox, self._checkout, self._commit = toolbox, checkout, commit

    def draft(self):
        self._call("set_plan", steps=[{"text": "Make the change"}])
        # Deletions, then moves, since a new file may take the place that either leaves.
        for file in sorted(self._commit.files, key=lambda f: (bool(f.to), not f.path)):
            if {file.old_mode, file.new_mode} - {_FILE, _EXECUTABLE, _ABSENT}:
                raise InexpressibleError(f"{file.to or file.path} is a link or a submodule.")
            self._change(file)

    def _change(self, file):
        old = self._checkout.blob(self._commit.parent, file.path) if file.path else None
        if file.path:
            self._read(file.path)
        if not file.to:
            self._call("delete_file", path=file.path)
            return
        if file.path and file.path != file.to:
            self._call("move_file", path=file.path, to=file.to)
        new = self._checkout.blob(self._commit.id, file.to)
        if new != old and _is_text(new) and _is_text(old or b""):
            self._write(file.to, old and old.decode(), new.decode())
        elif new != old:
            self._generate(file.to)
        if (file.old_mode == _EXECUTABLE) != (file.new_mode == _EXECUTABLE):
            self._call("set_executable", path=file.to, executable=file.new_mode == _EXECUTABLE)

    def _write(self, path, old, new):
        if old and _endings(old) != _endings(new):
            # A file that is rewritten keeps its line endings and its final newline.
            self._call("delete_file", path=path)
        elif old and any(len(line) >= _LINE_CHARS for line in old.split("\n")):
            # A very long line is shown cut short, so its file can be edited and never rewritten.
            self._call("edit_file", path=path, old=old, new=new)
            return
        self._call("write_file", path=path, content=new)

    def _generate(self, path):
        """No tool writes bytes, so a command does, as it would an image or a binary lock file."""
        blob, folder = f"{self._commit.id}:{path}", posixpath.dirname(path) or "."
        command = f"mkdir -p {quote(folder)} && git cat-file blob {quote(blob)} > {quote(path)}"
        Trust(self._checkout.root).remember(command)
        self._call("run_command", command=command)

    def _read(self, path):
        """To its end, if it can be read. A binary file cannot, yet may be moved or deleted."""
        page = self._toolbox.call("read_file", {"path": path})
        while more := next(filter(None, map(_READ_ON.search, page.text.split("\n")[::-1])), None):
            page = self._toolbox.call("read_file", {"path": path, "start_line": int(more[1])})

    def _call(self, name, **arguments):
        if (done := self._toolbox.call(name, arguments)).is_error:
            raise InexpressibleError(f"{name} {arguments.get('path', '')}: {done.text[:300]}")


def _is_text(data):
    return b"\0" not in data and data.decode(errors="replace").encode() == data


def _endings(text):
    return set(re.findall(r"\r\n?|\n", text)), re.search(r"[\r\n]*\Z", text)[0]
