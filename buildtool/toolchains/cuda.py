"""Which GPUs and host compilers each CUDA takes, from NVIDIA's release notes and installation guides."""

from collections.abc import Iterator, Sequence

from buildtool.recipes.versions import version_key

_NEWEST_KNOWN = "13.2"
_CAPABILITIES = {
    **dict.fromkeys(("3.5", "3.7"), ("0", "11.8")),
    **dict.fromkeys(("5.0", "5.2", "5.3", "6.0", "6.1", "6.2", "7.0", "7.2"), ("0", "12.9")),
    "8.0": ("11.0", ""),
    "8.6": ("11.1", ""),
    **dict.fromkeys(("8.9", "9.0"), ("11.8", "")),
    **dict.fromkeys(("10.0", "12.0"), ("12.8", "")),
    **dict.fromkeys(("10.3", "12.1"), ("12.9", "")),
}
"""The first and the last CUDA that supports each compute capability. One that is not listed is left to nvcc."""
_NEWEST_GCC = {"11.4": 11, "12.0": 12, "12.4": 13, "12.8": 14, "13.0": 15}
"""The newest major version of GCC that CUDA accepts, from each release on."""


def capability_problems(cuda: str, capabilities: Sequence[str]) -> Iterator[str]:
    """A message for each compute capability that this CUDA cannot compile for."""
    release = _release(cuda)
    for capability in capabilities:
        first, last = _CAPABILITIES.get(capability.rstrip("af"), ("0", ""))
        if release < version_key(first):
            yield f"compute capability {capability} needs CUDA {first} or newer, not {cuda}"
        elif last and release > version_key(last):
            yield f"compute capability {capability} needs CUDA {last} or older, not {cuda}"


def compiler_problem(cuda: str, gcc: str) -> str:
    """A message if this GCC is too new for this CUDA, and otherwise empty."""
    release = _release(cuda)
    newest = [
        each for start, each in _NEWEST_GCC.items() if version_key(start) <= release <= version_key(_NEWEST_KNOWN)
    ]
    if newest and int(gcc.partition(".")[0]) > newest[-1]:
        return f"CUDA {cuda} takes GCC {newest[-1]} at most, and the host's is {gcc}"
    return ""


def _release(cuda: str) -> tuple[tuple[int, int, str], ...]:
    return version_key(".".join(cuda.split(".")[:2]))
