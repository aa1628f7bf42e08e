"""Runs as each Python process starts, and watches for imports of unittest and pytest.

It must import little.
"""

import os
import sys


class Finder:
    def __init__(self, name: str) -> None:
        self.name = name

    def find_spec(
        self, name: str, path: "list[str] | None" = None, target: object = None
    ) -> object:
        if name != self.name:
            return None
        import importlib.machinery
        import importlib.util

        spec = importlib.machinery.PathFinder.find_spec(name, path)
        loader = spec.loader if spec else None
        if loader is None or not hasattr(loader, "path"):
            return None
        execute = loader.exec_module

        def execute_and_watch(module: "type(sys)") -> None:  # type: ignore[valid-type]
            sys.meta_path[:] = [finder for finder in sys.meta_path if id(finder) != id(self)]
            execute(module)
            if not importlib.util.find_spec("_assay_probes"):
                return
            if hasattr(module, "TestProgram"):
                importlib.import_module("_assay_probes.unittest_hooks").watch(module)
            elif hasattr(module, "default_plugins"):
                # Unlike an entry point, these are loaded also when autoloading is off.
                module.default_plugins += ("_assay_probes.pytest_plugin",)

        loader.exec_module = execute_and_watch  # type: ignore[method-assign]
        return spec


if __name__ == "_assay_probes.startup" and sys.hexversion >= 0x03060000:
    sys.meta_path[:0] = [Finder("unittest"), Finder("_pytest.config")]  # type: ignore[list-item]
    _IS_TRACED = os.path.exists(os.path.join(os.path.dirname(__file__), "traced"))  # noqa: PTH110, PTH118, PTH120
    if _IS_TRACED and sys.hexversion >= 0x03080000:
        from .tracing import install

        install()
