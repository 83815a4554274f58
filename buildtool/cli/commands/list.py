from buildtool.cli.context import Context
from buildtool.cli.output import print_columns, print_json, say
from buildtool.store.installs import Install, list_installs


def run(context: Context) -> int:
    text = "".join(context.arguments).lower()
    installs = [each for each in list_installs(context.layout) if text in each.module.lower()]
    for install in installs:
        if install.unreadable:
            say(str(install.unreadable))
    rows = [_facts(install) for install in installs]
    if context.json:
        print_json({"packages": rows})
    elif rows:
        print_columns((row["module"], row["installed_at"][:10], row["installed_by"], row["prefix"]) for row in rows)
    else:
        say(f"nothing {f'matching {text!r} ' if text else ''}is installed in {context.layout.root}")
    return 0


def _facts(install: Install) -> dict[str, str]:
    return {
        "module": install.module,
        "prefix": str(install.prefix),
        "installed_at": install.receipt.installed_at if install.receipt else "",
        "installed_by": "bt" if install.receipt or install.unreadable else "EasyBuild",
    }
