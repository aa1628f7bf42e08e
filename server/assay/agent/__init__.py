"""The agent's loop, its tools and its prompts. Start at `loop.py`."""
