"""What surrounds a build: locks, the transaction, the receipt and the module."""
