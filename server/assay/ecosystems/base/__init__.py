"""What a language's home is built from."""
