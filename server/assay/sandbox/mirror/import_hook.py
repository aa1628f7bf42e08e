"""Makes the project's Python import from the mirror what it would import from the workspace.

It is copied out and runs at the start of the project's interpreter, which may be as old as
3.7, so it uses nothing from Assay and nothing that Python has not loaded already.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _Redirect:
    """Goes before the finders of editable installs, and corrects what they find."""

    def __init__(self, original: str, copy: str) -> None:
        self._original = original + os.sep
        self._copy = copy + os.sep

    def moved(self, path: str) -> str:
        real = os.path.realpath(path) + os.sep
        inside = os.path.normcase(real).startswith(os.path.normcase(self._original))
        if not inside or real.startswith(self._copy):
            return path
        return (self._copy + real[len(self._original) :])[:-1]

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                return self._corrected(spec)
        return None

    def _corrected(self, spec: ModuleSpec) -> ModuleSpec:
        folders = spec.submodule_search_locations
        if isinstance(folders, list):
            folders[:] = map(self.moved, folders)
        if not (spec.has_location and spec.origin) or self.moved(spec.origin) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        file = self.moved(spec.origin)
        found = spec_from_file_location(spec.name, file, submodule_search_locations=folders)
        if found is None or not os.access(file, os.F_OK):
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        return found


def install(original: str, copy: str) -> None:
    redirect = _Redirect(original, copy)
    sys.path[:] = [redirect.moved(entry) for entry in sys.path]
    # Only a finder that a .pth file added can lead elsewhere than sys.path does.
    usual = ("_frozen_importlib", "_distutils_hack", "_virtualenv")
    if any(not getattr(finder, "__module__", "").startswith(usual) for finder in sys.meta_path):
        sys.meta_path.insert(0, redirect)
