"""Fetch, verify, unpack, patch."""
