"""The places that sources come from, one file each."""
