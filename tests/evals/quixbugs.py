"""Ten tasks from jkoppel/QuixBugs, whose programs each have one wrong line."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.evals.languages import LANGUAGES
from tests.support.projects import write

_COUNT = 10
_ENDLESS = {"bitcount", "find_first_in_sorted", "sqrt"}
"""Their bug is a loop that never ends, so their tests do not fail quickly."""
# A slow model pays for each line of output, and a wrong fix may loop for ever.
_PYTEST_INI = """\
[pytest]
addopts = -x --tb=short --no-header
timeout = 5
"""


@dataclass(frozen=True)
class Bug:
    """Offers what the workshop uses of an `Exercise`."""

    checkout: Path
    name: str
    language = LANGUAGES["python"]

    @property
    def id(self):
        return f"python/{self.name}"

    def read(self, name):
        return (self.checkout / name).read_bytes().decode()

    @property
    def _program(self):
        return f"python_programs/{self.name}.py"

    @property
    def stub(self):
        return {self._program: self.read(self._program)}

    @property
    def reference(self):
        return {self._program: self.read(f"correct_{self._program}")}

    @property
    def objective(self):
        return (
            f"One line of {self._program} is wrong. Fix it so that the tests pass. "
            "Change no other file."
        )

    def lay_out(self, root):
        """Make `root` a project of this one program and its tests."""
        if root.exists():
            shutil.rmtree(root)
        tests = (
            "conftest.py",
            "python_testcases/load_testdata.py",
            f"python_testcases/test_{self.name}.py",
            f"json_testcases/{self.name}.json",
        )
        added = {"pytest.ini": _PYTEST_INI, ".gitignore": "__pycache__/\n"}
        write(root, self.stub | {name: self.read(name) for name in tests} | added)


def find_bugs(folder):
    """The shortest programs among those whose cases are JSON and fail quickly."""
    names = {cases.stem for cases in folder.glob("json_testcases/*.json")} - _ENDLESS
    bugs = [Bug(folder, name) for name in sorted(names)]
    return sorted(bugs, key=lambda bug: len(*bug.stub.values()))[:_COUNT]
