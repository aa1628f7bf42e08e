"""A task's state and result, as the front doors show them."""
