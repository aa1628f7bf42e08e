"""Measures of Assay on the real commits of other projects."""
