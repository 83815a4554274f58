"""Each setting, declared once, and how flags, variables and files give it a value."""
