"""The LCOV and Cobertura files that a check writes, for languages that Assay does not trace."""
