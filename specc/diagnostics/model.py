"""Rules, and the two forms of a complaint: a Finding names a path, a Diagnostic a line."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar, Final, Literal, NamedTuple

Severity = Literal["error", "warning"]
ERROR: Final = "error"
WARNING: Final = "warning"

KeyPath = tuple[str | int, ...]


class UsageError(Exception):
    """The call itself is wrong, or names something that cannot be reached."""


class Span(NamedTuple):
    """A place in a file. Line and column count from 1; `text` is the source line."""

    file: str
    line: int = 1
    column: int = 1
    text: str = ""


class Related(NamedTuple):
    """A second place that explains a diagnostic."""

    message: str
    span: Span


class Diagnostic(NamedTuple):
    rule: str
    severity: Severity
    message: str
    span: Span
    help: str | None = None
    related: tuple[Related, ...] = ()


class Finding(NamedTuple):
    """A complaint about the value at `path` in some plain data. Its line is looked up later."""

    rule: Rule
    path: KeyPath
    message: str
    help: str | None = None
    on_key: bool = False
    # The key or value that the user evidently meant to write.
    meant: str | None = None


class Rule:
    """One kind of mistake. Declare it beside its check; `reason` becomes its documentation."""

    declared: ClassVar[dict[str, Rule]] = {}

    def __init__(self, id: str, severity: Severity, reason: str) -> None:
        if id in self.declared:
            raise ValueError(f"the rule {id} is declared twice")
        self.id = id
        self.severity = severity
        self.reason = reason
        self.declared[id] = self

    def __repr__(self) -> str:
        return f"Rule({self.id!r})"

    def at(self, span: Span, message: str, help: str | None = None, *related: Related) -> Diagnostic:
        return Diagnostic(self.id, self.severity, message, span, help, related)

    def found(self, path: KeyPath, message: str, help: str | None = None, *, on_key: bool = False) -> Finding:
        return Finding(self, path, message, help, on_key)


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == ERROR for diagnostic in diagnostics)
