"""One module or package for each language. Each is found by its `ECOSYSTEM`."""
