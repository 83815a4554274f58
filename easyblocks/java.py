from collections.abc import Iterable, Mapping
from typing import Any

from buildtool.build.api import Build
from easyblocks.packedbinary import PackedBinary

_PROGRAM = "class A { public static void main(String[] a) { System.out.println(6 * 7); } }"


class EB_Java(PackedBinary):
    """A JDK from its makers' archive."""

    def module_variables(self, build: Build) -> Mapping[str, str]:
        # The JVM handles SIGSEGV in its normal work, and UCX would take that for a crash.
        return {"JAVA_HOME": str(build.prefix), "UCX_ERROR_SIGNALS": ""}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": ["bin/java", "bin/javac"], "dirs": ["lib"]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        return [f"echo '{_PROGRAM}' > A.java && javac A.java && java -cp . A | grep -x 42"]
