"""Find, evaluate, template and validate recipes."""
