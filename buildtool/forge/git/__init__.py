"""The git work behind pull requests."""
