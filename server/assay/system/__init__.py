"""What any program needs from the operating system: folders, programs and background work."""
