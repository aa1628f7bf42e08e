"""What the model is shown of the project: the map, excerpts, search and rules."""
