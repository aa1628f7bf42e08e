"""Assay: a coding agent whose edits are tested before they touch your files."""
