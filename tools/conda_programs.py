"""conda_programs.py DIRECTORY PACKAGE...: install programs from conda-forge there, with no conda on the machine."""

import asyncio
import sys

import rattler


async def main(target, *packages):
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target, show_progress=False)


asyncio.run(main(*sys.argv[1:]))
