"""compile_files.py LIST: write bytecode. LIST has each file's path and its final path, all parted by null bytes."""

import contextlib
import os
import py_compile
import sys

with open(sys.argv[1], "rb") as listing:
    paths = [os.fsdecode(path) for path in listing.read().split(b"\0")]
while paths:
    final_path, path = paths.pop(), paths.pop()
    with contextlib.suppress(py_compile.PyCompileError):  # Packages hold templates, and samples of bad code.
        py_compile.compile(path, dfile=final_path, doraise=True)
