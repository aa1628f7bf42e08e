"""Running a command on a draft without touching the user's files."""
