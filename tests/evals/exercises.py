"""The tasks in a folder: LANGUAGE/exercises/practice/NAME, each with .meta/config.json."""

import json
import shutil
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from tests.evals.languages import LANGUAGES, Language
from tests.evals.quixbugs import find_bugs
from tests.support.projects import write

_INSTRUCTIONS = ("introduction.md", "instructions.md", "instructions.append.md")


@dataclass(frozen=True)
class Exercise:
    folder: Path
    language: Language

    @property
    def id(self):
        return f"{self.language.name}/{self.folder.name}"

    @cached_property
    def _files(self):
        return json.loads(self.read(".meta/config.json"))["files"]

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    @property
    def stub(self):
        return {name: self.read(name) for name in self._files["solution"]}

    @property
    def tests(self):
        return {name: self.language.enable(self.read(name)) for name in self._files["test"]}

    @property
    def reference(self):
        """The reference solution, under the names that the tests expect."""
        solutions = self._files["solution"]
        files = {self._place(name, solutions): self.read(name) for name in self._files["example"]}
        if (self.folder / ".meta/Cargo-example.toml").exists():
            files["Cargo.toml"] = self.read(".meta/Cargo-example.toml")
        return self.stub | files

    @staticmethod
    def _place(example, solutions):
        if example.startswith(".meta/src/reference/"):
            return example.replace(".meta/src/reference/", "src/main/")
        return next(name for name in solutions if Path(name).suffix == Path(example).suffix)

    @property
    def objective(self):
        pages = [name for name in _INSTRUCTIONS if (self.folder / ".docs" / name).exists()]
        return "\n\n".join(
            [
                f"Solve this exercise. Change only {', '.join(self.stub)}, keep the names that "
                "the tests use, and add no dependency.",
                *(self.read(f".docs/{name}") for name in pages),
            ]
        )

    def lay_out(self, root):
        """Make `root` a fresh copy, less the hidden folders, which give the solution away."""
        if root.exists():
            shutil.rmtree(root)
        shutil.copytree(self.folder, root, ignore=_hidden_folders)
        write(root, self.tests)


def _hidden_folders(folder, names):
    return [name for name in names if name.startswith(".") and Path(folder, name).is_dir()]


def find_exercises(folder, languages=(), names=()):
    """Those in any of `languages` whose name matches any of the globs `names`. Empty means all."""
    found = find_bugs(folder) or [
        Exercise(config.parents[1], language)
        for language in LANGUAGES.values()
        for config in sorted(folder.glob(f"{language.name}/exercises/practice/*/.meta/config.json"))
    ]
    return [
        each
        for each in found
        if each.language.name in (languages or LANGUAGES)
        and any(fnmatch(each.id.partition("/")[2], glob) for glob in names or ["*"])
    ]
