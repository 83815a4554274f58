"""Change a recipe's text: checksums, pinned wheels, and the `--try-*` options."""
