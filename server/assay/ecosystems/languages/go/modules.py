"""Reading a `go.mod`."""

import re


def module_name(manifest: str) -> str | None:
    found = re.search(r'(?m)^module[ \t]+"?([^\s"]+)', manifest)
    return found[1] if found else None
