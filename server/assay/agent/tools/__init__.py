"""The model's tools. Each is one `Tool`, named in `registry.py`."""
