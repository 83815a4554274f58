"""`bt plan --graph` and `bt plan --why`."""

import itertools
from collections.abc import Mapping

from buildtool.base.errors import UsageError, did_you_mean
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import print_json
from buildtool.plan.plan import Package
from buildtool.recipes.names import Candidate, best_match, package_of


def print_graph(asked: Invocation, packages: Mapping[str, Package]) -> None:
    """Print the plan as a DOT or Mermaid graph.

    Build dependencies are dashed, and packages that are present are grey.
    """
    ids = {module: f"n{number}" for number, module in enumerate(packages)}
    edges = [
        (ids[module], ids[need], need in each.builddependencies)
        for module, each in packages.items()
        for need in each.needs
    ]
    there = [ids[module] for module, package in packages.items() if package.state != "missing"]
    match asked.options["graph"].lower():
        case "dot":
            lines = [f'{node} [label="{module}"];' for module, node in ids.items()]
            lines += [f"{node} [style=filled];" for node in there]
            lines += [f"{one} -> {other}{' [style=dashed]' if dashed else ''};" for one, other, dashed in edges]
            text = "\n  ".join(["digraph plan {", "node [shape=box];", *lines]) + "\n}"
        case "mermaid":
            lines = [f'{node}["{module}"]' for module, node in ids.items()]
            lines += [f"style {node} fill:#ddd" for node in there]
            lines += [f"{one} {'-.->' if dashed else '-->'} {other}" for one, other, dashed in edges]
            text = "\n  ".join(["flowchart TD", *lines])
        case other:
            raise UsageError(f"--graph draws dot or mermaid, not '{other}'")
    if asked.json:
        print_json({"graph": text})
    else:
        print(text)


def print_why(asked: Invocation, packages: Mapping[str, Package]) -> None:
    """Print the shortest chain from a named recipe to each package that the name matches."""
    name = asked.options["why"]
    order = [module for module, package in packages.items() if package.named]
    parents = dict.fromkeys(order, "")
    for module in order:
        fresh = [need for need in packages[module].needs if need not in parents]
        parents |= dict.fromkeys(fresh, module)
        order += fresh
    chains = [[module] for module in order if best_match(name, [Candidate.guessed(module)])]
    if not chains:
        hint = did_you_mean(name, {package_of(module) for module in packages}, otherwise="see 'bt plan'")
        raise UsageError(f"nothing in this plan needs {name}; {hint}")
    for chain in chains:
        while parents[chain[-1]]:
            chain.append(parents[chain[-1]])
        chain.reverse()
    if asked.json:
        print_json({"chains": chains})
        return
    for chain in chains:
        links = (
            f" → {need}{' (to build)' if need in packages[module].builddependencies else ''}"
            for module, need in itertools.pairwise(chain)
        )
        print(chain[0] + "".join(links))
