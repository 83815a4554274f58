"""Fetch a recipe's sources, verify and unpack them, and prepare its patches."""
