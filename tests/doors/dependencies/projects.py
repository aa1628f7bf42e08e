"""One small project for each package manager. Each has `shout` 1.0.0 installed."""

import json
import os
import subprocess
import sys

from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.support.calc import edit, plan, read
from tests.support.endpoint import call
from tests.support.programs import need
from tests.support.projects import commit_all, write

INSTALL = call("install_dependencies")
_PYTHON_TEST = """\
import unittest
import app

class App(unittest.TestCase):
    def test_loads(self):
        self.assertTrue(app.NAME)
"""
_NODE_TEST = "require('node:test')('loads', () => require('assert').ok(require('./app').NAME));\n"
_PYPROJECT = """\
[project]
name = "app"
version = "0.1.0"
requires-python = ">=3.8"
dependencies = ["shout==1.0.0"]
"""
_PACKAGE = {"name": "app", "version": "0.1.0", "dependencies": {"shout": "1.0.0"}}


class Project:
    def __init__(self, root, manager, settings="", virtualenv=".venv"):
        self.root, self.manager, self.is_python = root, manager, manager in ("uv", "pip")
        self.source = "app.py" if self.is_python else "app.js"
        self.manifest = {"uv": "pyproject.toml", "pip": "requirements.txt"}.get(
            manager, "package.json"
        )
        locks = {"uv": ["uv.lock"], "npm": ["package-lock.json"], "pnpm": ["pnpm-lock.yaml"]}
        self.locks = locks.get(manager, [])
        self.check = "python -m unittest" if self.is_python else "node --test"
        checks = f'{settings}\n[[checks]]\nname = "tests"\nrun = "{self.check}"\n'
        write(root, {"assay.toml": checks, ".gitignore": "__pycache__/\n.venv/\nnode_modules/\n"})
        if self.is_python:
            listed = _PYPROJECT if manager == "uv" else "shout==1.0.0\n"
            write(root, {"app.py": "NAME = 'app'\n", "test_app.py": _PYTHON_TEST})
        else:
            listed = json.dumps(_PACKAGE, indent=2) + "\n"
            write(root, {"app.js": "exports.NAME = 'app';\n", "app.test.js": _NODE_TEST})
        write(root, {self.manifest: listed})
        self._install(root / virtualenv)
        commit_all(root)
        settings = load_settings(root).settings
        Trust(root).trust([*settings.checks, *settings.install_to_trust])

    def _install(self, virtualenv):
        if self.manager == "pip":
            self.sh(sys.executable, "-m", "venv", virtualenv)
            self.sh(virtualenv / "bin/python", "-m", "pip", "install", "-r", self.manifest)
        elif self.manager == "uv":
            self.sh(need("uv"), "sync", "--python", sys.executable)
        else:
            self.sh(need(self.manager), "install")

    def sh(self, *words):
        done = subprocess.run(words, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def passes_by_hand(self):
        path = f"{self.root}/.venv/bin{os.pathsep}{os.environ['PATH']}"
        env = {**os.environ, "PATH": path}
        done = subprocess.run(self.check.split(), cwd=self.root, env=env, capture_output=True)
        return done.returncode == 0

    def requires(self, name="whisper"):
        """Model-written calls that upgrade `shout` and add a package."""
        old, new = {
            "pyproject.toml": ('"shout==1.0.0"', f'"shout==2.0.0", "{name}"'),
            "requirements.txt": ("shout==1.0.0", f"shout==2.0.0\n{name}"),
            "package.json": ('"shout": "1.0.0"', f'"shout": "2.0.0",\n    "{name}": "^1.0.0"'),
        }[self.manifest]
        return [read(self.manifest), plan("Use whisper"), edit(old, new, self.manifest)]

    def uses(self):
        """The new code needs the new packages, and fails if a file of the old one is left."""
        code = (
            "import importlib.util, echo, shout, whisper\nassert shout.VERSION == '2.0.0'\n"
            "assert not importlib.util.find_spec('shout.old')\nNAME"
        )
        old = "NAME"
        if not self.is_python:
            code = (
                "const assert = require('assert');\nrequire('whisper');\n"
                "assert.equal(require('shout').VERSION, '2.0.0');\n"
                "assert.throws(() => require('shout/old.js'));\nexports.NAME"
            )
            old = "exports.NAME"
        return [read(self.source), edit(old, code, self.source)]
