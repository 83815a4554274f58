"""Prefixes, locks, transactions, receipts and module files."""
