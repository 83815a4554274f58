"""The easyblocks that ship: class `Name` lives in `name.py`."""
