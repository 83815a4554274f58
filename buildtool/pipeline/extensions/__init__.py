"""The extensions step: extensions are built side by side or reused, with the result of the listed order."""
