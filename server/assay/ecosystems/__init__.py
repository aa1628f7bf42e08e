"""Support for languages and their test runners. `languages` has a module for each."""
