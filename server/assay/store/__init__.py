"""What Assay keeps between runs, all of it outside the workspace."""
