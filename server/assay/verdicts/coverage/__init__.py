"""Which tests run which lines: tracing a run, and choosing tests by what it saw."""
