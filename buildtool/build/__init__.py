"""What an easyblock sees, and how easyblocks are found."""
