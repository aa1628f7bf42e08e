"""The loop, its tools, its prompts and its budget."""
