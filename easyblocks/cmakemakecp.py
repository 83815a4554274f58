from easyblocks.cmakemake import CMakeMake
from easyblocks.makecp import MakeCp


class CMakeMakeCp(CMakeMake, MakeCp):
    """Configure with CMake, build with make, and copy the results."""
