"""What Bash would make of a command: its parts, their words, and the folders in which they run."""
