"""Finding secret values in text, and replacing them. Nothing here reads a file."""
