"""The origins that sources come from. Each is a module of this package that follows `protocol.Origin`.

The settings import this file on every command, so it imports nothing.
"""

ORIGINS = ("mirrors", "apt", "pip", "conda", "cargo", "upstream", "easybuild")
"""The modules' names, in the order in which they are tried by default."""
