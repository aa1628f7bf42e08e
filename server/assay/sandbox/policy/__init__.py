"""What a command may read, write, reach and use."""
