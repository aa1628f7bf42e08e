"""Copied as `sitecustomize`, so it runs as each Python process starts and must import little.

It waits for unittest to be imported, then hands over to the `sitecustomize` that it hides.
"""

import os
import sys


class UnittestFinder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name != "unittest":
            return None
        import importlib.machinery
        import importlib.util

        spec = importlib.machinery.PathFinder.find_spec(name)
        loader = spec.loader if spec else None
        if loader is None or not hasattr(loader, "path"):
            return None
        execute = loader.exec_module

        def execute_and_watch(module: "type(sys)") -> None:  # type: ignore[valid-type]
            sys.meta_path[:] = [finder for finder in sys.meta_path if id(finder) != id(self)]
            execute(module)
            if hasattr(module, "TestProgram") and importlib.util.find_spec("_assay_probes"):
                importlib.import_module("_assay_probes.unittest_hooks").watch(module)

        loader.exec_module = execute_and_watch  # type: ignore[method-assign]
        return spec


def _hand_over() -> None:
    folder = os.path.dirname(__file__)  # noqa: PTH120
    search, this = sys.path[:], sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in search if entry != folder]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this
    finally:
        if folder in search:
            sys.path.insert(search.index(folder), folder)


if __name__ == "sitecustomize":
    if sys.hexversion >= 0x03060000:
        sys.meta_path.insert(0, UnittestFinder())  # type: ignore[arg-type]
    _hand_over()
