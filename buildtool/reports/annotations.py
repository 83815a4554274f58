"""A failure as GitHub Actions shows it on a run and beside the recipe."""

import os

from buildtool.reports.record import Entry


def annotated(entry: Entry, explanation: str) -> str:
    """The explanation, fenced so that no line of a log in it is taken for a command, and then its annotation."""
    fence = os.urandom(16).hex()
    properties = {"file": os.path.relpath(entry.path or "."), "title": f"{entry.outcome.module} failed"}
    listed = ",".join(
        f"{key}={_data(value).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::stop-commands::{fence}{explanation}\n::{fence}::\n::error {listed}::{_data(explanation.strip())}"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
