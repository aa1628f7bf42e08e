"""Reading a `go.mod`, and finding its packages."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from assay.ecosystems.base.packaging import is_inside
from assay.sandbox.files import file_text


def module_name(manifest: str) -> str | None:
    found = re.search(r'(?m)^module[ \t]+"?([^\s"]+)', manifest)
    return found[1] if found else None


def package_folder(root: Path, cwd: str, package: str, others: Iterable[str] = ()) -> str | None:
    """Where `package` is, if it belongs to a module at or above `cwd`, or in one of `others`."""
    for folder in (cwd, *map(str, PurePosixPath(cwd).parents), *others):
        module = module_name(file_text(root / folder / "go.mod"))
        if module and is_inside(package, module):
            return posixpath.normpath(folder + package.removeprefix(module))
    return None
