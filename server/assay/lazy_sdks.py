"""Importing only as much of a package as is used.

An SDK's `__init__` imports a class for every request and reply of its whole API, which takes longer
than all the rest of a small task. Assay needs the client and its errors. Likewise the HTTP library
under the SDKs imports every kind of connection, and a task needs one.
"""

import ast
import threading
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_PUT_OFF = {
    "anthropic._error_classes": "make_status_error",
    "anthropic.lib._tracing": "finish_api_call_span",
}
"""Functions that a client imports at once and seldom calls. They bring a thousand modules."""


class LazySdks:
    """For `sys.meta_path`. It changes imports for the whole process, so the API does not use it."""

    def __init__(self, *sdks: str) -> None:
        self._sdks = (*sdks, "httpcore2")

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        sdk, *below = name.split(".")
        # The others do more than gather names, such as patching the client.
        gathers = below in ([], ["lib"], ["_async"]) or below[0] == "types"
        is_ours = sdk in self._sdks and (gathers or name in _PUT_OFF)
        spec = PathFinder.find_spec(name, path) if is_ours else None
        is_lazy = spec and (spec.submodule_search_locations or name in _PUT_OFF)
        if spec and is_lazy and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    """A name comes from the submodule that `__init__` takes it from. For any other, that is run."""

    def exec_module(self, module: ModuleType) -> None:
        @cache
        def origins() -> dict[str, tuple[str, str]]:
            # The long list of names that follows the imports is slow to parse.
            imports = self.get_data(self.path).partition(b"\n__all__")[0]
            return {
                alias.asname or alias.name: (node.module, alias.name)
                for node in ast.parse(imports).body
                if isinstance(node, ast.ImportFrom) and node.level == 1 and node.module
                for alias in node.names
            }

        def attribute(name: str) -> Any:
            if folders and name in origins():
                submodule, original = origins()[name]
                return getattr(import_module(f"{self.name}.{submodule}"), original)
            if PathFinder.find_spec(name, folders):
                return import_module(f"{self.name}.{name}")
            if name.startswith("__") and name not in ("__all__", "__version__"):
                # Libraries ask every loaded module for such names.
                raise AttributeError(name)
            run_once()
            if vars(module).get("__getattr__") is attribute and name not in vars(module):
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            return getattr(module, name)

        def run_once() -> None:
            """The drafts of a race ask at once, and none may get a module that has half run."""
            with loading:
                if not begun.is_set():
                    begun.set()
                    SourceFileLoader.exec_module(self, module)

        def put_off(*arguments: object, **named: object) -> object:
            run_once()
            return vars(module)[_PUT_OFF[self.name]](*arguments, **named)

        folders = vars(module).get("__path__", [])
        loading, begun = threading.RLock(), threading.Event()
        vars(module)["__getattr__"] = attribute
        if self.name in _PUT_OFF:
            vars(module)[_PUT_OFF[self.name]] = put_off
