"""One package's build: the easyblock API, its environment, its steps and their checks."""
