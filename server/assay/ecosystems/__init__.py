"""All that Assay knows of languages and their test runners. `languages` has a home for each."""
