from pathlib import Path

from buildtool.cli.context import Context
from buildtool.cli.output import print_columns, print_json, say
from buildtool.errors import UsageError
from buildtool.store.installs import Install, list_installs, list_modules


def run(context: Context) -> int:
    text = "".join(context.arguments).lower()
    modules = [module for module in list_modules(context.layout.software) if text in module.lower()]
    installs = list(list_installs(context.layout, modules))
    for install in installs:
        if install.unreadable:
            say(str(install.unreadable))
    if "sbom" in context.options:
        from buildtool.reports.sbom import bill_of_materials

        print_json(bill_of_materials(installs))
        return 0
    if "outdated" in context.options:
        return _list_outdated(context, installs)
    rows = [_facts(install) for install in installs]
    if context.json:
        print_json({"packages": rows})
    elif rows:
        print_columns((row["module"], row["installed_at"][:10], row["installed_by"], row["prefix"]) for row in rows)
    else:
        say(f"nothing {f'matching {text!r} ' if text else ''}is installed in {context.layout.root}")
    return 0


def _list_outdated(context: Context, installs: list[Install]) -> int:
    from buildtool.plan.changes import changes_of

    catalog, outdated = context.catalog, {}
    for install in installs:
        if install.receipt and (path := catalog.find(install.module, Path.cwd() / "any.eb")):
            try:
                if changes := list(changes_of(catalog.read(path, keep=False), install.receipt, catalog.collections)):
                    outdated[install.module] = path, changes
            except UsageError as error:
                say(str(error))
    if context.json:
        print_json(
            {"packages": [{"module": name, "path": path, "changes": each} for name, (path, each) in outdated.items()]}
        )
    elif outdated:
        print_columns(
            (module, f"{', '.join(changes)} changed", str(path)) for module, (path, changes) in outdated.items()
        )
    else:
        say("nothing is outdated")
    return 0


def _facts(install: Install) -> dict[str, str]:
    return {
        "module": install.module,
        "prefix": str(install.prefix),
        "installed_at": install.receipt.installed_at if install.receipt else "",
        "installed_by": "bt" if install.receipt or install.unreadable else "EasyBuild",
    }
