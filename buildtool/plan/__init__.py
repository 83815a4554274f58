"""Toolchains, dependencies, what is installed or outdated, and every check that needs no build."""
