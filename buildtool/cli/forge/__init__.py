"""What the commands for pull requests and reports share."""
