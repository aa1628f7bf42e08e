"""Importing only as much of a package as is used.

An SDK's `__init__` imports a class for every request and reply of its whole API, which takes longer
than all the rest of a small task. Assay needs the client and its errors.
"""

import ast
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


class LazySdks:
    """For `sys.meta_path`. It changes imports for the whole process, so the API does not use it."""

    def __init__(self, *sdks: str) -> None:
        self._sdks = sdks

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        sdk, *below = name.split(".")
        # The others do more than gather names, such as patching the client.
        gathers = sdk in self._sdks and (below in ([], ["lib"]) or below[0] == "types")
        spec = PathFinder.find_spec(name, path) if gathers else None
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    """A name comes from the submodule that `__init__` takes it from. For any other, that is run."""

    def exec_module(self, module: ModuleType) -> None:
        @cache
        def origins() -> dict[str, tuple[str, str]]:
            return {
                alias.asname or alias.name: (node.module, alias.name)
                for node in ast.parse(self.get_data(self.path)).body
                if isinstance(node, ast.ImportFrom) and node.level == 1 and node.module
                for alias in node.names
            }

        def attribute(name: str) -> object:
            if name in origins():
                submodule, original = origins()[name]
                return getattr(import_module(f"{self.name}.{submodule}"), original)
            if PathFinder.find_spec(name, module.__path__):
                return import_module(f"{self.name}.{name}")
            if name.startswith("__") and name != "__all__":
                # Libraries ask every loaded module for such names.
                raise AttributeError(name)
            if vars(module).pop("__getattr__", None):
                SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        vars(module)["__getattr__"] = attribute
