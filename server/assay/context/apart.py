"""Parsing a long text in a child process, since a parser holds the interpreter even in a thread."""

import json
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

_IN_PROCESS_CHARS = 50_000


def apart(function: Callable[..., Any], *texts: str | None, seconds: float) -> Any:
    """What a module's `function` returns, which JSON must hold. None if it died or timed out."""
    if all(len(text or "") <= _IN_PROCESS_CHARS for text in texts):
        return function(*texts)
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, function.__module__, function.__name__],
            input=json.dumps(texts).encode(),
            capture_output=True,
            timeout=seconds,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return json.loads(done.stdout)


if __name__ == "__main__":
    _function = getattr(import_module(sys.argv[1]), sys.argv[2])
    json.dump(_function(*json.load(sys.stdin.buffer)), sys.stdout)
