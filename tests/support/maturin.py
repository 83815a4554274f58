"""The pyproject.toml of a Python package that is the Rust program `hello`."""

MATURIN = """[build-system]
requires = ["maturin"]
build-backend = "maturin"
[project]
name = "hello"
version = "1.0.0"
[tool.maturin]
bindings = "bin"
"""
