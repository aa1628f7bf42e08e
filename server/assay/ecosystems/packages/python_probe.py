"""Writes what is installed. It runs in the project's Python, which may be as old as 3.8."""

import json
import os
import platform
import sys
from importlib import metadata
from pathlib import Path


def _modules(found: metadata.Distribution) -> "list[str]":
    rows = (found.read_text("RECORD") or "").splitlines()
    tops = {row.split("/")[0].split(".")[0] for row in rows}
    tops.update((found.read_text("top_level.txt") or "").split())
    return [top for top in tops if top.isidentifier() and top != "__pycache__"]


def _main() -> None:
    version = platform.python_version().rstrip("+")
    markers = {
        "implementation_name": sys.implementation.name,
        "implementation_version": ".".join(map(str, sys.implementation.version[:3])),
        "os_name": os.name,
        "platform_machine": platform.machine(),
        "platform_python_implementation": platform.python_implementation(),
        "python_full_version": version,
        "python_version": ".".join(version.split(".")[:2]),
        "sys_platform": sys.platform,
    }
    packages = [
        [found.metadata["Name"], found.version, found.requires or [], _modules(found)]
        for found in metadata.distributions()
        if "Name" in found.metadata
    ]
    Path(sys.argv[1]).write_text(json.dumps({"markers": markers, "packages": packages}))


if __name__ == "__main__":
    _main()
