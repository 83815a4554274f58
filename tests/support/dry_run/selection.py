"""The public recipes that are compared, and the tree of stand-ins for what they need."""

import json

from buildtool.base.traversal import closure
from buildtool.recipes.versions import version_key
from support.dry_run import stand_ins
from support.easybuild import CORPUS

_OF_THIS_MACHINE = ("tool", "os-package", "eula", "needs")


def planned(bt, paths):
    """The packages in the plan of these recipes, by module, each with its `version` and `toolchain`."""
    plan = bt.json("plan", "--ignore-osdeps", f"--robot-paths={CORPUS}", *paths, cwd=CORPUS, status=None)["packages"]
    lines = bt("show", "--json", f"--robot-paths={CORPUS}", *(each["path"] for each in plan), cwd=CORPUS).stdout
    shown = {each["module"]: each for each in map(json.loads, lines.splitlines())}
    return {each["module"]: shown[each["module"]] | each for each in plan}


def newest_of_each_name(packages):
    """Of those that have no problem of their own, whatever their dependencies have."""

    def age(package):
        toolchain_version = package["toolchain"].partition("/")[2]
        return version_key(package["version"]), version_key(toolchain_version), package["module"]

    able = [each for each in packages.values() if all(one["kind"] in _OF_THIS_MACHINE for one in each["problems"])]
    newest = {each["name"]: each for each in sorted(able, key=age)}
    return [newest[name] for name in sorted(newest)]


def install_stand_ins(tree, packages, chosen):
    needs = [module for each in chosen for module in each["dependencies"] + each["builddependencies"]]
    for module in closure(needs, lambda each: packages[each]["dependencies"]):
        if not (tree / "modules" / "all" / f"{module}.lua").exists():
            package = packages[module]
            is_alias = package["easyblock"] == "ModuleRC"
            stand_ins.install(tree, module, package["version"], package["dependencies"], is_alias)
