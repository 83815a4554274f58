"""What a run's outcome means, and its views."""
