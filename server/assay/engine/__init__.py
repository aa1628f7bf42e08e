"""The engine's one face: commands in, typed events out."""
