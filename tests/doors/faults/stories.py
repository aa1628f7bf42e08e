"""One task over many files, run through either front door."""

import json
import os
import subprocess
from dataclasses import dataclass, field

from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.support.calc import edit, finish, plan, read
from tests.support.endpoint import call

PASSES = "python -c pass"
READS_CODE = """python -c "import glob; [*map(open, glob.glob('*.py'))]" """


@dataclass
class Story:
    """A file, the model-written calls made on it, and what must become of it."""

    name: str
    before: object
    calls: list
    after: object = None
    """None stands for no change."""
    told: tuple = ()
    """What the result of the last call must say."""
    mode: int = 0o644
    reads: list = field(init=False)

    def __post_init__(self):
        self.reads = [] if self.before is None else [read(self.name)]
        self.after = self.before if self.after is None else self.after


GONE = object()


def edited(name, before, old, new, after=None, told=(), mode=0o644):
    return Story(name, before, [edit(old, new, name)], after, told, mode)


def rewritten(name, before, content, after=None, told=()):
    return Story(name, before, [call("write_file", path=name, content=content)], after, told)


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def lay_out(root, stories):
    for story in stories:
        if story.before is not None:
            file = root / story.name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(as_bytes(story.before))
            file.chmod(story.mode)


def script(endpoint, stories):
    endpoint.script([plan(), *(c for s in stories for c in s.reads + s.calls)], finish(), finish())


def results(request):
    """The result of each call of the turn before `request`, in order."""
    return [m["content"] for m in request.messages[request.answered :] if m["role"] == "tool"]


def wrongly_told(request, stories):
    said, wrong = iter(results(request)[1:]), {}
    for story in stories:
        last = [next(said) for _ in story.reads + story.calls][-1]
        if not all(words in last for words in story.told or [" in the draft."]):
            wrong[story.name] = last
    return wrong


def found(root, stories):
    files = {story.name: root / story.name for story in stories}
    return {name: file.read_bytes() if file.exists() else None for name, file in files.items()}


def expected(stories):
    return {s.name: None if s.after is GONE else as_bytes(s.after) for s in stories}


def git_apply(folder, diff):
    done = subprocess.run(["git", "apply"], cwd=folder, input=diff.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")


def save_all(editor):
    for name in list(editor.buffers):
        if os.path.lexists(editor.root / name):
            editor.save(name)


async def accept_all(editor):
    await editor.do("accept", hunks=[hunk["id"] for hunk in editor.hunks])
    save_all(editor)
    await editor.status()
    await editor.until(lambda: not editor.hunks)


def trusted(root, run, *more):
    """Give the project one check, and trust it."""
    lines = ["[[checks]]", 'name = "tests"', f"run = {json.dumps(run, ensure_ascii=False)}", *more]
    (root / "assay.toml").write_text("\n".join(lines) + "\n", "utf-8")
    Trust(root).trust(load_settings(root).settings.checks)
