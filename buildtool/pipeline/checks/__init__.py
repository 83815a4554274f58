"""What an install must pass."""
