"""The `assay` command, run as a user runs it."""

import json
import os
import subprocess
import sys

COMMAND = (sys.executable, "-P", "-m", "assay")


class Cli:
    def __init__(self, root, env):
        self.root, self.env, self.under = root, env, ()

    def __call__(self, *arguments, env=None, cwd=None, stdin=""):
        process = self.start(*arguments, env=env, cwd=cwd)
        out, err = process.communicate(stdin, timeout=240)
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, *arguments, **options):
        """The printed JSON, with the exit status added to an object as `exit`."""
        done = self(*arguments, "--json", **options)
        assert done.stdout, done.stderr
        result = json.loads(done.stdout)
        return result | {"exit": done.returncode} if isinstance(result, dict) else result

    def start(self, *arguments, env=None, cwd=None):
        variables = {**os.environ, **self.env, **(env or {})}
        return subprocess.Popen(
            [*self.under, *COMMAND, *arguments],
            cwd=cwd or self.root,
            env={name: value for name, value in variables.items() if value is not None},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
