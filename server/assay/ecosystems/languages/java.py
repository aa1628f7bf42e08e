"""Java and Kotlin, whose results are read from JUnit reports."""

import re

from assay.ecosystems.base.ecosystem import Ecosystem, Guard
from assay.ecosystems.base.project_paths import NOWHERE, Cause, Places

_JAVA = re.compile(r"\bat (?:\S{1,100}/)?([\w.$<>]{1,300})\((\w{1,200})\.(java|kt):(\d{1,9})\)")


def _cause(text: str, places: Places) -> Cause:
    """The innermost frame whose source lies where Maven and Gradle keep it."""
    for owner, file, kind, line in _JAVA.findall(text):
        package = "/".join(owner.split(".")[:-2])
        for part in ("main", "test"):
            language = "java" if kind == "java" else "kotlin"
            path = places.path(f"src/{part}/{language}/{package}/{file}.{kind}")
            if path and places.exists(path):
                return "", (path, int(line))
    return "", NOWHERE


ECOSYSTEM = Ecosystem(
    "java",
    suffixes=(".java", ".kt"),
    guard=Guard(test_files="*Test.java *Tests.java *Test.kt"),
    cause=_cause,
)
