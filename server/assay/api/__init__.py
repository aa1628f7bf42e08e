"""The Python API. Import its names from `assay`: where they live in here is not promised."""

import logging

# Without a handler, Python prints a library's warnings to stderr.
logging.getLogger("assay").addHandler(logging.NullHandler())
