"""Findings for code hosts: SARIF 2.1.0, and GitHub's workflow commands."""

import os
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from snapstore import __version__
from snapstore.check.findings import Finding, Report
from snapstore.folders import inside
from snapstore.report.masking import printable


def _file(report: Report, finding: Finding) -> PurePath:
    """Relative to the current folder, which in CI is the repository, where that is possible."""
    path, here = os.path.normpath(os.path.join(report.root, finding.path)), os.getcwd()
    return PurePath(os.path.relpath(path, here) if inside(path, here) else path)


def _text(finding: Finding) -> str:
    parts = (finding.message, f"Effect: {finding.effect}", finding.hint and f"Help: {finding.hint}")
    return "\n".join(printable(part) for part in parts if part)


def _result(report: Report, finding: Finding) -> dict[str, Any]:
    file = _file(report, finding)
    uri = file.as_uri() if file.is_absolute() else quote(os.fsencode(file.as_posix()))
    location: dict[str, Any] = {"artifactLocation": {"uri": uri}}
    if finding.line:
        location["region"] = {"startLine": finding.line, "startColumn": finding.column or 1}
    # Square brackets would make a link.
    text = _text(finding).replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
    }


def sarif(report: Report, explanations: Mapping[str, str]) -> dict[str, Any]:
    rules = [
        {"id": rule, "fullDescription": {"text": explanations.get(rule, rule)}}
        for rule in sorted({finding.rule for finding in report.findings})
    ]
    notes = [
        {"level": "note", "message": {"text": f"unchecked: {printable(what)}"}} for what in report.unchecked
    ]
    run = {
        "tool": {"driver": {"name": "snapstore", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": [_result(report, finding) for finding in report.findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _escaped(text: str, also: str = "") -> str:
    return "".join(
        f"%{ord(character):02X}" if character in "%\r\n" + also else character for character in text
    )


def github_lines(report: Report) -> Iterator[str]:
    for finding in report.findings:
        file = _file(report, finding).as_posix()
        fields = {"file": file, "line": finding.line, "col": finding.column, "title": finding.rule}
        properties = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in fields.items() if value)
        yield f"::{finding.severity} {properties}::{_escaped(_text(finding))}"
    yield from (f"::notice title=unchecked::{_escaped(what)}" for what in report.unchecked)
