"""A project of one text file, whose check logs what it saw and can be held back on a fix."""

import asyncio

from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.support import calc
from tests.support.editor import PATIENCE
from tests.support.programs import need
from tests.support.projects import commit_all, write

NAME = "notes.txt"
TEXT = "top\none\nwrong\ntwo\nthree\nextra\nbottom\n"
FIXED = TEXT.replace("wrong", "right")
BOTH = FIXED.replace("extra", "more")
_CHECK = """\
echo "$(cat notes.txt)@" >> '{log}'
while [ -e '{hold}' ] && ! grep -q wrong notes.txt; do sleep 0.05; done
grep right notes.txt || {{ echo 'nothing is right'; exit 1; }}
"""


def read(path=NAME):
    return calc.read(path)


def edit(old="wrong", new="right", path=NAME):
    return calc.edit(old, new, path)


def begin():
    return [read(), calc.plan("Put it right"), edit()]


class Notes:
    def __init__(self, root, outside, endpoint, launch):
        need("sh")
        self.root, self.file, self.hold = root, root / NAME, outside / "hold"
        self._log, self._endpoint, self._launch = outside / "log", endpoint, launch
        self._log.touch()
        keys = f"writable = '{self._log}'\nreadable = '{outside}'\n"
        files = {
            NAME: TEXT,
            "look.sh": _CHECK.format(log=self._log, hold=self.hold),
            "assay.toml": f'[[checks]]\nname = "look"\nrun = "sh look.sh"\n{keys}',
        }
        commit_all(write(root, files))
        Trust(root).trust(load_settings(root).settings.checks)

    @property
    def seen(self):
        """The file as each run of the check saw it."""
        return [f"{text}\n" for text in self._log.read_text().split("@\n")[:-1]]

    async def until_seen(self, text):
        async with asyncio.timeout(PATIENCE):
            while text not in self.seen:
                await asyncio.sleep(0.02)

    async def editor(self, client="vscode", **options):
        editor = await self._launch(client, **options)
        editor.open(NAME)
        return editor

    async def reviewing(self, *calls, client="vscode", **options):
        """An editor in which a task has fixed the file, made `calls`, and passed."""
        self._endpoint.script([*begin(), *calls, calc.finish()])
        editor = await self.editor(client, **options)
        await editor.do("start", "Put it right")
        assert (await editor.ended())["outcome"] == "passed"
        return editor
