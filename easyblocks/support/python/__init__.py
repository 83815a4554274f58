"""What the easyblocks of Python share."""
