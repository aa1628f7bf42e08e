"""mutmut 3 on the functions that a commit changes, from nothing to its results.

It has the project's Python and packages, every core, and no cache, as Assay has none. Only the
changed files are mutated, and only the changed functions' mutants are run. It tries every mutant
of those functions, while Assay tries a few on each hunk, so the counts are reported too. The plan
gives it the rest of its settings.
"""

import ast
import json
import shlex
import shutil

from assay.core.errors import AssayError
from tests.evals.history.breaks import is_code
from tests.evals.history.by_hand import run_suite
from tests.evals.history.changes import changed_rows

_SURVIVED, _KILLED, _NO_TESTS = 0, 1, 33


def run(checkout, commit, tools, settings):
    root = checkout.root
    files = [file for file in commit.files if file.to and is_code(file.to)]
    names = [name for file in files for name in _changed_functions(checkout, commit, file)]
    if not names:
        raise AssayError("The commit changes no function, so mutmut has nothing to do.")
    checkout.go_to(commit.id)
    settings = settings | {"only_mutate": [file.to for file in files]}
    with (root / "pyproject.toml").open("a", encoding="utf-8") as file:
        file.write("\n[tool.mutmut]\n")
        file.writelines(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    try:
        command = f"PYTHONPATH={tools} python {tools}/bin/mutmut run {shlex.join(names)}"
        done = run_suite(root, [command], keeps_bytecode=True)
        if not done.passed:
            raise AssayError(f"mutmut failed. {done.output[-1500:]}")
        results = (json.loads((root / f"mutants/{f.to}.meta").read_bytes()) for f in files)
        codes = [c for each in results for c in each["exit_code_by_key"].values() if c is not None]
    finally:
        shutil.rmtree(root / "mutants", ignore_errors=True)
        checkout.go_to(commit.id)
    if not {*codes} & {_SURVIVED, _KILLED}:
        raise AssayError(f"No mutant ran its tests. mutmut's statuses are {sorted({*codes})}.")
    survived = sum(code in (_SURVIVED, _NO_TESTS) for code in codes)
    return {"mutmut_seconds": done.seconds, "mutants": len(codes), "survived": survived}


def _changed_functions(checkout, commit, file):
    """The patterns that match their mutants' names."""
    _, rows = changed_rows(checkout, commit, file)
    module = file.to.removeprefix("src/").removesuffix(".py").removesuffix("/__init__")
    top = ast.parse(checkout.blob(commit.id, file.to)).body
    classes = [(f"xǁ{node.name}ǁ", node.body) for node in top if isinstance(node, ast.ClassDef)]
    for prefix, body in [("x_", top), *classes]:
        for node in body:
            is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            if is_function and rows.intersection(range(node.lineno - 1, node.end_lineno)):
                yield f"{module.replace('/', '.')}.{prefix}{node.name}__mutmut_*"
