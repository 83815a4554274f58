"""conda_programs.py DIRECTORY PACKAGE...: install programs from conda-forge there, with no conda on the machine."""

import asyncio
import os
import sys

import rattler


async def main(target, *packages):
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target, show_progress=False)


asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # One of rattler's threads may otherwise abort the interpreter as it shuts down.
