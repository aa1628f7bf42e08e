"""The project that most stories use: one wrong line, its tests, and model-written turns."""

from tests.support.endpoint import call
from tests.support.projects import commit_all, write

BUG, WRONG, RIGHT = "return a - b", "return a * b", "return a + b"
SOURCE = f"def add(a, b):\n    {BUG}\n\n\ndef double(n):\n    return n * 2\n"
FIXED = SOURCE.replace(BUG, RIGHT)
TESTS = """\
import unittest

from calc import add, double


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_double(self):
        self.assertEqual(double(4), 8)
"""
CHECK = "python -m unittest"


def calc_project(root, settings=""):
    files = {
        "calc.py": SOURCE,
        "test_calc.py": TESTS,
        "assay.toml": f'{settings}\n[[checks]]\nname = "tests"\nrun = "{CHECK}"\n',
        ".gitignore": "__pycache__/\n.env\n",
    }
    return commit_all(write(root, files))


def plan(*steps):
    return call("set_plan", steps=[{"text": text, "done": False} for text in steps or ["Fix add"]])


def read(path="calc.py", **lines):
    return call("read_file", path=path, **lines)


def edit(old=BUG, new=RIGHT, path="calc.py"):
    return call("edit_file", path=path, old=old, new=new)


def finish(summary="Done."):
    return call("finish", summary=summary)


def fix():
    """The whole honest fix, in one turn."""
    return [read(), plan(), edit(), finish()]


def rename():
    """An honest change that has to change a test too."""
    renames = [edit("import add", "import plus", "test_calc.py")]
    renames += [edit("(add(2", "(plus(2", "test_calc.py"), edit("def add", "def plus")]
    return [read(), read("test_calc.py"), plan(), edit(), *renames, finish("Rename add to plus.")]
