"""The `assay.*` commands. Each is the method of its name, and takes that method's parameters."""
