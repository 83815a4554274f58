"""Programs that run in the Python that a package is built for. They keep to Python 3.8 and its standard library."""
