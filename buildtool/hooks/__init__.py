"""A site's Python hooks."""
