"""Reading what runners, compilers and linters print."""
