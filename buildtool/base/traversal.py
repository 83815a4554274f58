"""Walks over a graph that is given by its edges. None recurses, so no chain is too deep."""

from collections.abc import Callable, Container, Iterable, Sequence

Edges = Callable[[str], Iterable[str]]


def closure(starts: Iterable[str], edges: Edges) -> list[str]:
    """The `starts` and every node that they reach, dependencies first. An edge that closes a cycle is ignored."""
    done: list[str] = []
    seen: set[str] = set()
    chain = [("", iter(starts))]
    while chain:
        module, rest = chain[-1]
        if (following := next((each for each in rest if each not in seen), None)) is None:
            done.append(module)
            chain.pop()
        else:
            seen.add(following)
            chain.append((following, iter(edges(following))))
    return done[:-1]


def reversed_edges(modules: Iterable[str], edges: Edges) -> Edges:
    users: dict[str, list[str]] = {}
    for module in modules:
        for need in edges(module):
            users.setdefault(need, []).append(module)
    return lambda module: users.get(module, ())


def nearest_among(chosen: Sequence[str], edges: Edges) -> dict[str, set[str]]:
    """Map each chosen module to the nearest chosen ones that it reaches. Dependencies come first."""
    wanted: Container[str] = set(chosen)
    stands_for: dict[str, set[str]] = {}
    nearest = {}
    for module in closure(chosen, edges):
        below = {each for need in edges(module) for each in stands_for.get(need, ())}
        stands_for[module] = {module} if module in wanted else below
        if module in wanted:
            nearest[module] = below
    return nearest
