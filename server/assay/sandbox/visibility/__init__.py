"""Which of the files on this machine a command gets to read and write."""
