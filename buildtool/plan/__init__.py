"""Dependencies, what is installed or outdated, what to do about it, and every check that needs no build."""
