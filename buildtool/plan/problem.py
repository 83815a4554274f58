"""Something that stands in a plan's way."""

from typing import NamedTuple

from buildtool.base.diagnostics import Diagnostic


class Problem(NamedTuple):
    kind: str
    cause: Diagnostic | str
    """What is wrong and where in a recipe, or plain text for a problem that has no place in a file."""

    @property
    def message(self) -> str:
        return str(self.cause)

    def as_json(self) -> dict[str, str | int]:
        fields: dict[str, str | int] = {"kind": self.kind, "message": self.message}
        if isinstance(self.cause, Diagnostic):
            fields["file"] = str(self.cause.file.path)
            if self.cause.place:
                fields["line"] = self.cause.place.line
        return fields
