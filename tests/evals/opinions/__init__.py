"""How many wrong patches a second opinion flags, and how many right ones. See README.md."""
