"""What GCC's `-m` flags ask of a CPU, in archspec's names for CPUs and the kernel's for features."""

import os
import re
from collections.abc import Iterable, Iterator

import archspec.cpu

_OTHER_CPU_NAMES = {
    "amdfam10": "k10",
    "armv8-a": "aarch64",
    "armv9-a": "armv9.0a",
    "barcelona": "k10",
    "bdver1": "bulldozer",
    "bdver2": "piledriver",
    "bdver3": "steamroller",
    "bdver4": "excavator",
    "cooperlake": "cascadelake+avx512_bf16",
    "core-avx-i": "ivybridge",
    "core-avx2": "haswell",
    "corei7": "nehalem",
    "corei7-avx": "sandybridge",
    "emeraldrapids": "sapphirerapids",
    "gracemont": "alderlake",
    "graniterapids": "sapphirerapids+amx_fp16",
    "icelake-client": "icelake",
    "icelake-server": "icelake",
    "knl": "mic_knl",
    "lunarlake": "arrowlake_s",
    "meteorlake": "alderlake",
    "raptorlake": "alderlake",
    "rocketlake": "icelake",
    "thunderx2t99": "thunderx2",
    "tigerlake": "icelake+avx512_vp2intersect+movdir64b+movdiri",
    "znver1": "zen",
}
"""GCC's names that differ from archspec's by more than punctuation and `znver`."""
_OTHER_FEATURE_NAMES = {
    "bmi": "bmi1",
    "crc": "crc32",
    "dotprod": "asimddp",
    "fp16": "asimdhp",
    "lse": "atomics",
    "lzcnt": "abm",
    "pclmul": "pclmulqdq",
    "rdrnd": "rdrand",
    "sahf": "lahf_lm",
    "sha": "sha_ni",
    "sse4": "sse4_2",
}
_NEWER_INSTRUCTIONS = re.compile(r"(amx|apx|avx)(?!256-split).*|hle|rtm")
"""Options that add instructions, also where archspec does not list them."""
_OF_EVERY_X86_64 = {"mmx", "sse", "sse2"}
KNOWN_FEATURES = {feature for target in archspec.cpu.TARGETS.values() for feature in target.features}


def named_cpu(flags: str) -> str:
    """The CPU that the flags name: the last `-march`, or else the last `-mcpu`."""
    given = dict(word.partition("=")[::2] for word in flags.split())
    if os.uname().machine == "x86_64":  # On x86, -mcpu only tunes.
        given.pop("-mcpu", None)
    return given.get("-march") or given.get("-mcpu") or "generic"


def least_target(flag_lines: Iterable[str]) -> str:
    """The CPU that runs the code of all these command lines, with `+feature` for what they need beyond it."""
    cpus, features = [], set[str]()
    for flags in flag_lines:
        name, *extensions = _in_archspec(named_cpu(flags)).split("+")
        cpus.append(archspec.cpu.TARGETS[name])
        features.update(_feature(each) for each in extensions if not each.startswith("no"))
        features.update(_switched_on(flags))
    newest = max(cpus, key=lambda cpu: len(cpu.ancestors))
    features.update(*(cpu.features for cpu in cpus if not cpu <= newest))
    return "+".join([newest.name, *sorted(features - newest.features - _OF_EVERY_X86_64)])


def _in_archspec(value: str) -> str:
    name, plus, extensions = value.partition("+")
    host = archspec.cpu.host()
    known = {_bare(each): each for each in archspec.cpu.TARGETS} | {"native": host.name, "generic": host.family.name}
    cpu, *more = _OTHER_CPU_NAMES.get(name, name.replace("znver", "zen")).split("+")
    # An unknown CPU's features are unknown too. The build is checked on this node, so record this node and the name.
    parts = [known[_bare(cpu)], *more] if _bare(cpu) in known else [host.name, name]
    return "+".join(parts) + plus + extensions


def _switched_on(flags: str) -> Iterator[str]:
    """The features that the flags switch on. `-mno-…` is ignored, since asking for too much is safe."""
    for option in re.findall(r"(?<!\S)-m(\S+)", flags):
        feature = _feature(option)
        if option == "crc32":  # x86 has the instruction as a part of SSE4.2, and only Arm as a feature of that name.
            yield "sse4_2"
        elif feature in KNOWN_FEATURES or _NEWER_INSTRUCTIONS.fullmatch(option):
            yield feature


def _feature(name: str) -> str:
    spellings = {_bare(each): each for each in KNOWN_FEATURES}
    return _OTHER_FEATURE_NAMES.get(name) or spellings.get(_bare(name), name.replace("-", "_"))


def _bare(name: str) -> str:
    return re.sub(r"[-_.]", "", name)
