"""Module files and aliases."""
