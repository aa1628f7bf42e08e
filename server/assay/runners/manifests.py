"""Reading a project's own configuration, however it was saved and whatever is wrong with it."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def file_text(file: Path) -> str:
    try:
        # A named pipe would never open.
        data = file.read_bytes() if file.is_file() else b""
    except (OSError, ValueError):
        return ""
    wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if wide else "utf-8-sig", "replace").replace("\r\n", "\n")


def setting(file: Path, *keys: str) -> Any:
    try:
        value = (json.loads if file.suffix == ".json" else tomllib.loads)(file_text(file))
        for key in keys:
            value = value[key]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


def make_rules(text: str) -> dict[str, list[str]]:
    """By target or variable: the lines that say what it needs, runs or stands for.

    A variable's key begins with `$`, and a line of a recipe with a tab.
    """
    rules: dict[str, list[str]] = {}
    targets: list[str] = []
    for line in text.replace("\\\n", " ").splitlines():
        names, colon, rest = line.partition("#")[0].partition(":")
        if line.startswith("\t"):
            rest = line
        elif variable := re.match(r"(\w+) *[:?+]{0,2}=(.*)", line):
            targets, rest = [f"${variable[1]}"], variable[2]
        elif colon:
            targets = names.split()
        else:
            continue
        for target in targets:
            rules.setdefault(target, []).append(rest)
    return rules
