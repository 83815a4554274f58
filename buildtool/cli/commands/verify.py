from buildtool.cli.context import Context
from buildtool.cli.naming import named_installs
from buildtool.cli.output import print_json
from buildtool.errors import BuildError, UsageError, describe_os_error
from buildtool.reports.logscan import printable
from buildtool.store.installs import find_install
from buildtool.store.layout import Layout
from buildtool.store.manifest import differences

_SHOWN = 20


def run(context: Context) -> int:
    results = []
    for module in named_installs(context):
        verdict, found = _verify(context.layout, module)
        results.append({"module": module, "verdict": verdict, "files": dict(found)})
        if not context.json:
            lines = [f"{how}: {path}" for path, how in found[:_SHOWN]]
            lines += [f"and {len(found) - _SHOWN} more"] * (len(found) > _SHOWN)
            print(printable("\n  ".join([f"{module}: {verdict}", *lines])))
    if context.json:
        print_json({"packages": results})
    return 0 if all(each["verdict"] in ("intact", "not installed by bt") for each in results) else BuildError.status


def _verify(layout: Layout, module: str) -> tuple[str, list[tuple[str, str]]]:
    """Files that were added do no harm to those that were installed."""
    install = find_install(layout, module)
    if not (install and install.receipt):
        return str(install.unreadable) if install and install.unreadable else "not installed by bt", []
    try:
        found = sorted(differences(install.prefix), key=lambda each: each[1] == "added")
    except UsageError as error:
        return str(error), []
    except OSError as error:
        return describe_os_error(error), []
    harmed = found and found[0][1] != "added"
    return f"altered; repair it with: bt install --rebuild {module}" if harmed else "intact", found
