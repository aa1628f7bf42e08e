"""Each command and its flags. A command imports what it needs only when it runs."""
