"""The `assay` command."""

import atexit
import gc
import os
import sys

# In a git hook these point at the hook's repository, wherever Assay runs git. GIT_INDEX_FILE
# stays, because it names what `verify --staged` must judge.
_GIT_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_PREFIX")


def main() -> None:
    is_server = sys.argv[1:] in (["serve"], ["serve", "--stdio"])
    # Imports make a great many lasting objects, which the collector would keep scanning.
    gc.set_threshold(100_000 if is_server else 500_000)
    # For the same reason, the collection at exit would take up to half a second.
    atexit.register(gc.freeze)
    for name in _GIT_REDIRECTS:
        os.environ.pop(name, None)
    if is_server:
        # An editor is waiting, and has no use for the command line's imports.
        from assay.lsp.stdio import serve

        serve()
    else:
        from assay.cli.app import app

        # While a thread imports the SDK, the others would wait 5 ms after each system call.
        sys.setswitchinterval(0.0003)
        app(prog_name="assay")


if __name__ == "__main__":
    main()
