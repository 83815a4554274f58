"""The evaluator of recipes, and its limits."""
