"""A CycloneDX bill of materials, from the receipts."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from buildtool import __version__
from buildtool.store.installs import Install


def bill_of_materials(installs: Sequence[Install]) -> dict[str, Any]:
    listed = {install.module for install in installs}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"tools": {"components": [{"type": "application", "name": "bt", "version": __version__}]}},
        "components": list(map(_component, installs)),
        "dependencies": [
            {"ref": each.module, "dependsOn": [need for need in each.receipt.dependencies if need in listed]}
            for each in installs
            if each.receipt  # Of the others, it is not known.
        ],
    }


def _component(install: Install) -> dict[str, Any]:
    name, _, version = install.module.partition("/")
    receipt = install.receipt
    version = receipt.version if receipt else version
    component = {"type": "application", "bom-ref": install.module, "name": name, "version": version}
    if not receipt:
        return component
    facts = [("module", install.module), ("cpu-target", receipt.cpu_target), ("installed-at", receipt.installed_at)]
    facts += [("from-host", f"{each.name} {each.version}") for each in (*receipt.host, *receipt.build_host)]
    facts += [("built-with", each) for each in receipt.builddependencies]
    return {
        **component,
        "purl": f"pkg:generic/{quote(name)}@{quote(version)}",
        "properties": [{"name": f"bt:{key}", "value": value} for key, value in facts],
        "components": [
            {"type": "file", "name": filename, "hashes": [{"alg": "SHA-256", "content": checksum}]}
            for filename, checksum in receipt.sources.items()
        ],
    }
