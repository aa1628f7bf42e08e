"""State that Assay stores between runs, all of it outside the workspace."""
