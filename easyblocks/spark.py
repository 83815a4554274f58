import shutil
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import DICTIONARY, Build, Parameter, Recipe
from easyblocks.cluster import Cluster
from easyblocks.spark_rules import mistakes

_FROM_PYSPARK = {
    "deps/bin": "bin",
    "deps/sbin": "sbin",
    "deps/jars": "jars",
    "lib": "python/lib",
    "pyspark": "python/pyspark",
}
_ENV = """# Spark reads this each time that it starts, on the node that it starts on.
resources=$({prefix}/bin/node-resources spark-env) || exit
eval "$resources"
"""


class EB_Spark(Cluster):
    """Spark with PySpark, from the source distribution of pyspark or from Apache's binary tarball."""

    parameters: ClassVar = {"spark_conf": Parameter(DICTIONARY, {}, "Properties for conf/spark-defaults.conf.")}

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        yield from super().problems(recipe)
        yield from (("spark_conf", message, key) for key, message in mistakes(_properties(recipe, "PREFIX")))

    def install(self, build: Build) -> None:
        whole = {entry.name: entry.name for entry in build.source_dir.iterdir()}
        for source, target in (_FROM_PYSPARK if (build.source_dir / "deps").is_dir() else whole).items():
            (build.prefix / target).parent.mkdir(exist_ok=True)
            shutil.move(build.source_dir / source, build.prefix / target)
        build.run(f"chmod a+x {build.prefix}/bin/* {build.prefix}/sbin/*")
        build.run(f"python -m compileall -q -j %(parallel)s {build.prefix}/python", check=False)
        build.install_node_tool(build["resources"])
        (conf := build.prefix / "conf").mkdir(exist_ok=True)
        (conf / "spark-env.sh").write_text(_ENV.format(prefix=build.prefix))
        properties = _properties(build.recipe, str(build.prefix)) | build["spark_conf"]
        lines = (f"{key} {_escaped(value)}\n" for key, value in properties.items())
        (conf / "spark-defaults.conf").write_text("".join(lines), encoding="utf-8")

    def module_paths(self, build: Build) -> Mapping[str, Any]:
        return {"PYTHONPATH": ["python", "python/lib/py4j-*.zip"]}

    def module_variables(self, build: Build) -> Mapping[str, str]:
        return {"SPARK_HOME": str(build.prefix)}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": ["bin/spark-submit", "bin/spark-class", "bin/pyspark"], "dirs": ["jars"]}

    def presence_test(self, build: Build, name: str) -> str:
        return "python -B -c 'import pyspark'"

    def check(self, build: Build) -> None:
        has_version = f"spark-submit --version 2>&1 | grep -F 'version {build.recipe.version}'"
        build.run(has_version, env={"SPARK_LOCAL_IP": "127.0.0.1"})
        self.try_cluster(build, "a master and a worker run a job with a shuffle", "spark_check.py")


def _properties(recipe: Recipe, prefix: str) -> dict[str, Any]:
    """`spark_conf`, with a discovery script for each device that it asks for. Spark refuses one for any other."""
    custom = [name for name in recipe["resources"] if name not in ("cpus", "memory", "gpus")]
    asked = {key.removesuffix(".amount") for key in recipe["spark_conf"]}
    scripts = {
        f"spark.{role}.resource.{name}.discoveryScript": f"{prefix}/libexec/node-resources/discover/{name}"
        for role in ("driver", "executor")
        for name in ("gpu", *custom)
        if f"spark.{role}.resource.{name}" in asked
    }
    return {**scripts, **recipe["spark_conf"]}


def _escaped(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
