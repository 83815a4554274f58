"""One module for each command, with a function `run` that gives the exit status."""
