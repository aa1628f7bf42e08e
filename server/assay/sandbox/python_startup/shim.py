"""Copied as `sitecustomize`. It runs in the project's Python, however old, and imports little.

It loads those of Assay's modules that are on PYTHONPATH, and then the `sitecustomize` it hides.
"""

import os
import sys

_MODULES = ("_assay_redirect", "_assay_probes.startup")


def _start() -> None:
    ours = []
    for module in _MODULES:
        for folder in sys.path:
            top = os.path.join(folder, module.partition(".")[0])  # noqa: PTH118
            if os.path.exists(top) or os.path.exists(top + ".py"):  # noqa: PTH110
                ours.append(folder)
                __import__(module)
                break
    places = [(place, folder) for place, folder in enumerate(sys.path) if folder in ours]
    this = sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in sys.path if folder not in ours]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this
    finally:
        for place, folder in places:
            sys.path.insert(place, folder)


if __name__ == "sitecustomize":
    _start()
