"""Reading per-test results from what a check printed and wrote."""
