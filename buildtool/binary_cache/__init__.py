"""Built packages, stored to be restored."""
