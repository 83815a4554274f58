"""Mistakes about resources in Spark's properties, which Spark would find one at a time, when a job starts."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_OWN_KEYS = {
    **dict.fromkeys(("memory", "memory-mb", "mb"), "memory"),
    **dict.fromkeys(("cores", "vcores", "cpu-vcores"), "cores"),
    "yarn.io/gpu": "resource.gpu.amount",
    "yarn.io/fpga": "resource.fpga.amount",
}
"""What YARN calls each resource that Spark asks for by a key of its own."""
_FORMS = (
    (
        r"spark\.(driver|executor|yarn\.am)\.memory(Overhead)?",
        r"(?i)\d+([kmgtp]i?b?|b)?",
        "a whole number and a unit, as in 4g",
    ),
    (r"spark\.(driver|executor|yarn\.am)\.cores|spark\.task\.cpus", r"[1-9]\d*", "a whole number"),
    (r"spark\.(driver|executor|worker)\.resource\..+\.amount", r"\d+", "a whole number"),
    (
        r"spark\.yarn\.(am|driver|executor)\.resource\..+\.amount",
        r"\d+([pnumkMGTPgtp]|[KMGTP]i)?",
        "a whole number, and perhaps a unit",
    ),
    (
        r"spark\.task\.resource\..+\.amount",
        r"\d+(\.0*)?|0?\.([0-4]\d*|50*)",
        "a whole number, or a fraction of at most 0.5",
    ),
)


def mistakes(given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each key that is wrong, and how."""
    properties = {key: str(value) for key, value in given.items()}
    sound = dict(properties)
    for key, value in properties.items():
        if not re.fullmatch(r"spark\.[\w./-]+", key):
            yield key, f"'{key}' is not a property of Spark"
        for pattern, form, description in _FORMS:
            if re.fullmatch(pattern, key) and not re.fullmatch(form, value):
                del sound[key]
                yield key, f"{key} must be {description}, not '{value}'"
    for rule in (_yarn_names, _tasks_fit, _discoverable):
        yield from rule(sound, properties)


def _yarn_names(sound: Mapping[str, str], everything: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for key in everything:
        if (found := re.fullmatch(r"spark\.yarn\.(am|driver|executor)\.resource\.(.+?)(\.amount)?", key)) and (
            (own := _OWN_KEYS.get(found[2])) and not (found[1] == "am" and own.startswith("resource"))
        ):
            yield key, f"do not use {key}; the key is spark.{'yarn.am' if found[1] == 'am' else found[1]}.{own}"


def _tasks_fit(sound: Mapping[str, str], everything: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for key, amount in sound.items():
        if key == "spark.task.cpus":
            offer, there = "spark.executor.cores", sound.get("spark.executor.cores")
        elif re.fullmatch(r"spark\.task\.resource\..+\.amount", key):
            offer = key.replace(".task.", ".executor.", 1)
            there = sound.get(offer) if offer in everything else "0"
        else:
            continue
        if there and float(amount) > float(there):
            yield key, f"a task wants {amount} ({key}), and its executor has {there}; raise {offer}"


def _discoverable(sound: Mapping[str, str], everything: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for key, amount in sound.items():
        script = f"{key.removesuffix('.amount')}.discoveryScript"
        if (
            re.fullmatch(r"spark\.(driver|executor|worker)\.resource\..+\.amount", key)
            and int(amount)
            and not everything.get(script)
        ):
            yield key, f"{key} has no discovery script; set {script}, or declare it in 'resources'"
