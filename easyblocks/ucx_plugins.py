from collections.abc import Mapping
from pathlib import Path
from typing import Any

from buildtool.build import api
from buildtool.build.api import Build, BuildError, version_key
from easyblocks.configuremake import ConfigureMake

_LEAN = "--without-java --without-go --disable-doxygen-doc --disable-logging --disable-debug --disable-assertions"
_LIBRARIES = ("ucs", "ucm", "uct")
_FRAMEWORKS = {"ucm": "src/ucm", "uct": "src/uct", "ucx_perftest": "src/tools/perf"}
_CUDA_13 = "-DPFN_cuMemGetHandleForAddressRange=PFN_cuMemGetHandleForAddressRange_v11070"
"""CUDA 13 dropped the name without a version, which UCX uses up to 1.18."""


class EB_UCX_Plugins(ConfigureMake):
    """UCX's transports for GPUs, built against the UCX that is installed."""

    def configure(self, build: Build) -> None:
        if not (build.root("UCX") and _devices(build)):
            raise BuildError(build.recipe.describe("dependencies", "it needs UCX, and CUDA or ROCm, as dependencies"))
        if build.recipe.patches:  # They change Makefile.am.
            build.run("autoreconf -i")
        cuda = build.dependency("CUDA")
        if cuda and version_key(cuda.version) >= version_key("13") and int(build.recipe.version.split(".")[1]) <= 18:
            build.env["CPPFLAGS"] = f"{build.env.get('CPPFLAGS', '')} {_CUDA_13}"
        roots = {"cuda": build.root("CUDA"), "gdrcopy": build.root("GDRCopy"), "rocm": build.root("ROCm")}
        options = api.configure_options(packages={name: root or False for name, root in roots.items()})
        command = f"./configure --prefix={build.prefix} --libdir={build.prefix} --enable-mt --disable-params-check"
        build.run(f"{command} {_LEAN} {options}", step="config")
        if not build.recipe.patches:
            for name in _LIBRARIES:  # With these files, libtool links to the installed libraries.
                build.copy(Path(build.root("UCX"), f"lib/lib{name}.la"), build.cwd / f"src/{name}/lib{name}.la")

    def compile(self, build: Build) -> None:
        for folder in _folders(build):
            build.run(f"make -C {folder} V=1", step="build", parallel=True)

    def install(self, build: Build) -> None:
        for folder in _folders(build):
            build.run(f"make -C {folder} install", step="install")

    def module_variables(self, build: Build) -> Mapping[str, str]:
        """The public UCX recipes are patched to take their lists of modules from these variables."""
        variables = {"UCX_MODULE_DIR": f"{build.prefix}/ucx"}
        for framework in (*_FRAMEWORKS, "uct_cuda"):
            folders = Path(build.root("UCX"), "lib/ucx"), build.prefix / "ucx"
            files = sorted(path.stem for folder in folders for path in folder.glob(f"lib{framework}_*.so"))
            names = [name for each in files if "_" not in (name := each.removeprefix(f"lib{framework}_"))]
            if names:
                variables[f"EB_UCX_{framework}_MODULES"] = "".join(f":{name}" for name in names)
        return variables

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": [f"ucx/lib{framework}_{device}.so" for framework in _FRAMEWORKS for device in _devices(build)]}

    def check(self, build: Build) -> None:
        if not build.root("CUDA"):
            return
        # Where there is no driver, CUDA's stubs let the plugin load. They are in no RPATH, and no module's path.
        stubs = " && ".join(
            f"ln -sf $EBROOTCUDA/lib64/stubs/{each}.so {each}.so.1" for each in ("libcuda", "libnvidia-ml")
        )
        driver = "" if build.node.gpus else f"{stubs} && LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH "
        loading = f"{driver}UCX_MODULE_LOG_LEVEL=warn ucx_info -d 2>&1"
        build.trial("ucx_info loads the CUDA plugin", f"{loading} | grep -F 'loaded {build.prefix}/ucx/libuct_cuda.so'")
        gpu = {"compute_capability": "3.5"}
        build.trial("transport cuda_copy", "ucx_info -d | grep 'Transport: cuda_copy$'", needs=gpu)
        for name, test, column, unit in (
            ("latency", "tag_lat", 2, "µs"),
            ("bandwidth", "tag_bw -s 1048576", 5, "MB/s"),
        ):
            command, figure = (
                f"ucx_perftest -l -m cuda -n 2000 -w 100 -t {test}",
                rf"^Final:(?: +\S+){{{column}}} +(\S+)",
            )
            build.trial(f"CUDA memory {name}", command, needs=gpu, seconds=120, figure=figure, unit=unit)


def _devices(build: Build) -> list[str]:
    return [name.lower() for name in ("CUDA", "ROCm") if build.root(name)]


def _folders(build: Build) -> list[str]:
    return [f"{folder}/{device}" for device in _devices(build) for folder in _FRAMEWORKS.values()]
