"""Facts about easyblocks that the registry needs before it has found one, or when bt lacks it."""

USUAL_EASYBLOCK = "ConfigureMake"
"""The example in the hint for a recipe that names no easyblock."""

EXTENSIONS_WITH_OWN_EASYBLOCK = {
    **dict.fromkeys(("cryptography", "netcdf4-python", "nose", "numexpr", "numpy", "pybind11"), "Python"),
    **dict.fromkeys(("scipy", "sympy", "TensorFlow", "torchvision"), "Python"),
    **dict.fromkeys(("reticulate", "Rmpi", "Rserve", "XML"), "R"),
}
"""The extensions that are built with `EB_<name>`, each with its language.

The generic easyblock would give another result than EasyBuild does, so one whose easyblock is missing is refused.
"""

SOURCES_READ_LIKE = {
    "CargoMesonNinja": "Cargo",
    **dict.fromkeys(("ConfigureMakePythonPackage", "EB_numpy", "EB_sympy", "EB_TensorRT"), "PythonPackage"),
    **dict.fromkeys(("EB_tensorflow_minus_compression", "EB_wxPython"), "PythonPackage"),
}
"""Easyblocks that bt lacks, each with one that names its sources in the same way, so that they can be fetched."""

SOURCES_OF_EXTENSIONS: dict[str, dict[str, object]] = {
    "EB_OCaml": {"nosource": True},
    "JuliaBundle": {"sources": {"filename": "%(name)s-%(version)s.tar.gz", "download_filename": "v%(version)s.tar.gz"}},
}
"""Easyblocks that bt lacks, each with the options that name the sources of its extensions."""

NAMES_OF_ARCHITECTURES = {
    "EB_code_minus_server": [("", "mapped_arch", {"x86_64": "amd64", "aarch64": "arm64"})],
    "EB_cuDNN": [
        ("", "cudnnarch", {"aarch64": "sbsa"}),
        (r"[0-7]\.|8\.[0-2]\.", "cudnnarch", {"x86_64": "x64", "aarch64": "aarch64sbsa"}),
    ],
    "EB_ORCA": [("", "orcaarch", {"x86_64": "x86-64"})],
    "EB_VSCode": [("", "mapped_arch", {"x86_64": "x64", "aarch64": "arm64"})],
}
"""Easyblocks that bt lacks, whose sources are named with the vendor's own word for the architecture.

A row has a pattern for the start of the version, the template, and the words. The last row that matches counts.
"""

EASYBUILDS_OWN = """
    ABAQUS ADF AEDT ANSYS AOCC AOCL_minus_LAPACK AOMP Advisor Amber Anaconda Armadillo BLAT BLIS BWA Bandicoot Bazel
    BerkeleyGW Boost Bowtie Bowtie2 CBLAS CGAL CMake COMSOL CP2K CPLEX CRISPR_minus_DAV CUDA CUDAcompat Chimera Clang
    Clang_minus_AOMP Cufflinks DB DualSPHysics ELPA ELSI ESMF ESPResSo EasyBuildMeta Eigen Extrae
    FDTD_underscore_Solutions FFTW FFTW_period_MPI FLUENT FSL Ferret FlexiBLAS FreeSurfer GAMESS_minus_US GATE GCC GHC
    GROMACS Gctf Geant4 Go Gurobi HDF5 HPCC HPCG HPL Hadoop Hypre Inspector Java Kokkos LAMMPS LAPACK LLVM Libint Lua
    MATLAB MCR METIS MPICH MRtrix MUMPS MUMmer MXNet Mamba Maple Mathematica Mesa Metagenome_Atlas MetalWalls Molpro
    MotionCor2 MrBayes NAMD NCCL NCL NEURON NVHPC NWChem Nim OCaml ORCA Octave OpenBLAS OpenBabel OpenCV OpenFOAM
    OpenMPI OpenSSL OpenSSL_wrapper PALM PDT PETSc PSI ParMETIS Paraver Perl PyTorch PyZMQ Python QEMU QScintilla Qt
    QuantumESPRESSO QuantumESPRESSOcmake QuantumESPRESSOconfig R ROCm_minus_LLVM ROOT RepeatMasker RepeatModeler Rmpi
    Rosetta Rserve Ruby Rust SAMtools SCOTCH SEPP SLEPc STAR_minus_CCM_plus_ SWIG ScaLAPACK Scipion Score_minus_P
    Sentaurus Siesta Stata SuiteSparse SuperLU TINKER TensorFlow TensorRT Term_colon__colon_ReadLine_colon__colon_Gnu
    Tkinter Tornado Trilinos Trinity UCX_Plugins VEP VMD VSCode VTune Velvet WIEN2k WPS WRF XALT XCrySDen XML Xmipp ant
    binutils bzip2 code_minus_server cryptography cuDNN dm_minus_reverb fastStructure flex flook freetype g2clib g2lib
    gnupg_minus_bundle icc iccifort ifort imkl imkl_minus_FFTW impi intel_minus_compilers ipp itac jaxlib libQGLViewer
    libdrm libxml2 netCDF netCDF_minus_Fortran netcdf4_minus_python nose numexpr numpy nvidia_minus_compilers optiSLang
    pocl psmpi pybind11 reticulate scipy sympy tbb tensorflow_minus_compression torchvision wxPython
""".split()  # noqa: SIM905
"""The NAME of each `EB_NAME` that EasyBuild has. A component of such a name is refused where bt lacks that one."""
