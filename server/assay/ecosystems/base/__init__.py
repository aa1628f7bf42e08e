"""The building blocks of a language's module."""
