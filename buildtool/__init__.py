"""Build and install software from EasyBuild recipes."""

__version__ = "0.1.0"
