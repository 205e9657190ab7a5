"""What a check returns. Everything in it is already masked."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from snapstore.composition.effects import WONT_START

ERROR, WARNING = "error", "warning"


class Finding(NamedTuple):
    rule: str
    severity: str
    # What the host will do.
    effect: str
    # The profiles that it affects; empty if all.
    profiles: tuple[str, ...]
    path: str
    line: int | None
    column: int | None
    message: str
    hint: str
    # The source line in three parts: before, at and after the fault.
    excerpt: tuple[str, str, str] | None = None
    fixable: bool = False

    @property
    def profile(self) -> str | None:
        return self.profiles[0] if len(self.profiles) == 1 else None

    @property
    def fatal(self) -> bool:
        return self.severity == ERROR and self.effect == WONT_START

    def affects(self, profile: str) -> bool:
        return not self.profiles or profile in self.profiles

    def to_json(self) -> dict[str, Any]:
        fields = self._asdict() | {"profile": self.profile, "fatal": self.fatal}
        del fields["excerpt"]
        return fields


class Report(NamedTuple):
    findings: list[Finding]
    unchecked: list[str]
    # The host's version and location, if one was found.
    host: tuple[str, str] | None
    profiles: list[str]
    # The folder that the findings' paths start from.
    root: str = ""

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == ERROR]

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def broken_profiles(self) -> list[str]:
        errors = self.errors
        return [name for name in self.profiles if any(error.affects(name) for error in errors)]

    def plus(self, findings: Iterable[Finding], unchecked: Iterable[str] = ()) -> Report:
        return self._replace(findings=[*self.findings, *findings], unchecked=[*self.unchecked, *unchecked])

    def errors_beyond(self, earlier: Report) -> list[Finding]:
        """The errors that `earlier` does not have, even if an edit has moved the old ones."""
        import re

        def identity(finding: Finding) -> object:
            return finding.rule, finding.path, re.sub(r"(?<=:)\d+|lines? [\d, ]+", "", finding.message)

        old = [identity(error) for error in earlier.errors]
        new = []
        for error in self.errors:
            if identity(error) in old:
                old.remove(identity(error))
            else:
                new.append(error)
        return new

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "host": self.host and {"version": self.host[0], "path": self.host[1]},
            "findings": [finding.to_json() for finding in self.findings],
            "unchecked": self.unchecked,
        }
