"""Sizes past which Assay refuses at once instead of slowing down. `docs/limits.md` lists them."""

MAX_FILE_BYTES = 10_000_000
MAX_LINE_CHARS = 1_000_000
MAX_HUNKS = 2_000
MAX_OUTPUT_CHARS = 1_000_000
"""How much of a command's output is kept: half from its head and half from its tail."""
MAX_TOOL_RESULT_CHARS = 30_000
"""How much of one tool result the model is shown."""
