"""The project's own language servers, run in the sandbox on a draft. They decide no verdict."""
