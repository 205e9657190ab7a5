"""Findings as a compiler would print them."""

from collections.abc import Iterable, Iterator

from snapstore.check.findings import ERROR, Finding, Report
from snapstore.report.lines import Line, count
from snapstore.report.masking import printable

_MOST_UNCHECKED = 8


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(0, wcswidth(text))


def place(finding: Finding) -> str:
    return ":".join(str(part) for part in (finding.path, finding.line, finding.column) if part)


def finding_lines(findings: Iterable[Finding]) -> Iterator[Line]:
    for finding in findings:
        colour, margin = "red" if finding.severity == ERROR else "yellow", " " * len(str(finding.line or 1))
        elsewhere = [name for name in finding.profiles if not finding.path.startswith(f"profiles/{name}/")]
        yield f"{finding.severity}[{finding.rule}]: {finding.message}", colour
        yield f"{margin}--> {place(finding)}" + f" (profile {', '.join(elsewhere)})" * bool(elsewhere)
        if finding.excerpt:
            before, fault, after = (printable(part.replace("\t", "    ")) for part in finding.excerpt)
            yield f"{finding.line} | {before}{fault}{after}"
            yield f"{margin} | {' ' * _width(before)}{'^' * max(1, _width(fault.rstrip()))}", colour
        yield f"{margin} = effect: {finding.effect}"
        if finding.hint:
            yield f"{margin} = help: {finding.hint}"
        yield ""


def verdict(report: Report) -> Line:
    errors, warnings = len(report.errors), len(report.findings) - len(report.errors)
    tally = ", ".join(
        [count(errors, "error") if errors else "no errors", *[count(warnings, "warning")] * bool(warnings)]
    )
    host = f"DSH {report.host[0]}" if report.host else "no DSH found"
    return f"{'OK' if report.ok else 'FAILED'}: {tally} ({host})", "green" if report.ok else "red"


def unchecked_lines(unchecked: list[str]) -> Iterator[Line]:
    yield from (f"unchecked: {what}" for what in unchecked[:_MOST_UNCHECKED])
    if unchecked[_MOST_UNCHECKED:]:
        yield f"unchecked: {len(unchecked) - _MOST_UNCHECKED} more; `--format json` lists them"


def report_lines(report: Report) -> Iterator[Line]:
    yield from finding_lines(report.findings)
    yield from unchecked_lines(report.unchecked)
    yield verdict(report)


def error_lines(report: Report) -> Iterator[Line]:
    """After a change: the errors in full, and the warnings as a number."""
    yield from finding_lines(report.errors)
    yield verdict(report)
