"""The tools, served over the Model Context Protocol."""
