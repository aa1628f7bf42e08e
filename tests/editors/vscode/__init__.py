"""A real VS Code, which is code-server in Chromium, with the extension installed."""
