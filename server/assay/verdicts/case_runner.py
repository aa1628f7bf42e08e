"""Evaluates cases. It is copied out and run by the project's Python, which may be as old as 3.8.

Each case gets a process of its own, and answers in a file whose name it is told on stdin. So what
the module under test prints, and how it exits, count for nothing.
"""

from __future__ import annotations

import ast
import builtins
import importlib
import importlib.util
import inspect
import json
import os
import subprocess
import sys
import traceback
from pathlib import Path
from typing import Any

ROOT = Path.cwd()
SCRATCH = Path(__file__).parent
MAX_SHOWN = 600


class NotHeldError(Exception):
    pass


def raises(expected: type[BaseException], function: Any, /, *args: Any, **kwargs: Any) -> bool:
    try:
        value = function(*args, **kwargs)
    except expected:
        return True
    raise NotHeldError(f"nothing was raised, and the call returned {shown(value)}")


def shown(value: object) -> str:
    try:
        text = repr(value)
    except Exception:
        text = object.__repr__(value)
    return text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}..."


class Witness(ast.NodeTransformer):
    """Rewrites an expression so that it notes what its comparisons compare."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.seen: dict[str, str] = {}

    def visit_Compare(self, node: ast.Compare) -> ast.Compare:
        self.generic_visit(node)
        node.left, *node.comparators = map(self._watched, [node.left, *node.comparators])
        return node

    def _watched(self, node: ast.expr) -> ast.expr:
        try:
            ast.literal_eval(node)
        except (ValueError, TypeError):
            label = ast.Constant(ast.get_source_segment(self.source, node))
            return ast.Call(ast.Name("__witness__", ast.Load()), [label, node], [])
        return node

    def __call__(self, label: str, value: object) -> object:
        self.seen[label] = shown(value)
        if not label.endswith("ANY") and equals_anything(value):
            raise NotHeldError(f"{label} is {shown(value)}, which claims to equal anything")
        return value


def equals_anything(value: object) -> bool:
    try:
        return (value == object()) is True
    except Exception:
        return False


def load(file: Path) -> dict[str, Any]:
    base = file.parent
    while (base / "__init__.py").exists():
        base = base.parent
    sys.path[:1] = [str(base), str(ROOT)]
    if base == file.parent:
        # With no __init__.py the folder may still be a namespace package.
        base = ROOT / "src" if ROOT / "src" in file.parents else ROOT
        sys.path.insert(2, str(base))
    parts = file.relative_to(base).with_suffix("").parts
    if parts[-1] == "__init__":
        parts = parts[:-1]
    if any("." in part for part in parts):
        parts = (parts[-1].replace(".", "_"),)
    name = ".".join(parts)
    if len(parts) > 1:
        importlib.import_module(".".join(parts[:-1]))
    # The name alone is not enough: it may be that of a module in the standard library.
    if getattr(sys.modules.get(name), "__file__", None) != str(file):
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return vars(sys.modules[name])


def evaluate(expression: str, file: Path, imported: Path) -> None:
    witness = Witness(expression)
    tree = ast.fix_missing_locations(witness.visit(ast.parse(expression, mode="eval")))
    code = compile(tree, "<case>", "eval", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    pristine = dict(vars(builtins))
    namespace = {**load(file), "raises": raises, "__witness__": witness, "__builtins__": pristine}
    imported.touch()
    value = eval(code, namespace)
    if code.co_flags & inspect.CO_COROUTINE:
        import asyncio

        value = asyncio.run(value)
    if inspect.isawaitable(value) or inspect.isgenerator(value):
        raise NotHeldError(f"it gave {shown(value)}, which was never run")
    if not value:
        sides = [f"{label} is {seen}" for label, seen in witness.seen.items()]
        raise NotHeldError(" and ".join(sides) or f"it is {shown(value)}")


def explained(error: BaseException) -> dict[str, Any]:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename != __file__ and not frame.filename.startswith("<")
    ]
    last = traceback.format_exception_only(type(error), error)
    lines = ["Traceback (most recent call last):\n", *traceback.format_list(frames), *last]
    found: dict[str, Any] = {
        "problem": f"it raised {type(error).__name__}: {error}"[:MAX_SHOWN],
        "detail": "".join(lines).replace(f"{ROOT}{os.sep}", ""),
    }
    places = [(frame.filename, frame.lineno) for frame in frames]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    for name, line in places:
        if ROOT in Path(name).parents and "site-packages" not in name:
            found.update(path=Path(name).relative_to(ROOT).as_posix(), line=line)
    return found


def answer() -> None:
    case = json.load(sys.stdin)
    found: dict[str, Any] = {"problem": None}
    try:
        evaluate(case["expression"], ROOT / case["file"], Path(case["imported"]))
    except NotHeldError as error:
        found = {"problem": str(error)}
    except BaseException as error:
        found = explained(error)
    Path(case["answer"]).write_text(json.dumps(found))
    # A thread that the module left running must not turn an answer into a timeout.
    os._exit(0)


def ask(case: dict[str, str], timeout: float) -> dict[str, Any]:
    if not (ROOT / case["file"]).is_file():
        return {"problem": f"{case['file']} does not exist"}
    reply, imported = (SCRATCH / os.urandom(16).hex() for _ in range(2))
    question = json.dumps({**case, "answer": str(reply), "imported": str(imported)}).encode()
    try:
        command = [sys.executable, "-u", __file__, "answer"]
        status = subprocess.run(command, input=question, timeout=timeout).returncode
    except subprocess.TimeoutExpired:
        problem = f"did not finish in {timeout:g} s"
    else:
        if reply.exists():
            return dict(json.loads(reply.read_text()))
        problem = f"ended the process, with exit status {status}"
    if imported.exists():
        return {"problem": f"it {problem}"}
    return {"problem": f"importing {case['file']} {problem}", "whole_file": True}


def main() -> None:
    order = json.loads((SCRATCH / "cases.json").read_text())
    answers = []
    hopeless: dict[str, dict[str, Any]] = {}
    for case in order["cases"]:
        answers.append(hopeless.get(case["file"]) or ask(case, order["timeout"]))
        if answers[-1].get("whole_file"):
            hopeless[case["file"]] = answers[-1]
    (SCRATCH / "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    answer() if sys.argv[1:] == ["answer"] else main()
