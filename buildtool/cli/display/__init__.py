"""Draw what a run does, and what a plan holds."""
