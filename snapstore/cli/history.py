"""The commands that only look."""

import sys

import click

from snapstore.cli.shell import Run, command, profile_option, reference_argument
from snapstore.report.changes import comparison_lines
from snapstore.report.snapshots import row_lines, status_lines, summary_line


@command()
def status(run: Run) -> None:
    """Show the home's health, and what has changed."""
    from snapstore.cli.check import next_steps
    from snapstore.operations.history import status as read_status

    snapstore = run.snapstore
    result = read_status(snapstore)
    lines = [*status_lines(result, snapstore.home, snapstore.store_folder), *next_steps(run, result.report)]
    if not result.profiles:
        lines.append(
            "next: `snapstore rollback` brings the home back"
            if result.good
            else "next: name the home with --home"
        )
    elif not result.snapshots and result.report.ok:
        lines.append("next: `snapstore snapshot` saves this state")
    ok = result.report.ok and bool(result.profiles)
    run.emit({"ok": ok, "home": snapstore.home, "store": snapstore.store_folder} | result._asdict(), lines)


@command("list")
def list_command(run: Run) -> None:
    """List the snapshots, newest first."""
    snapshots = run.snapstore.snapshots()
    run.emit({"snapshots": snapshots}, map(summary_line, snapshots) if snapshots else ["No snapshots yet."])


@command()
@reference_argument()
@click.argument("path", required=False)
def show(run: Run, reference: str, path: str | None) -> None:
    """List a snapshot's files, or print one file's true bytes.

    \b
    Example:
      snapstore show good profiles/web/cordis.patch.yml > old.yml
    """
    from snapstore.operations.history import show as read_stored

    summary, content = read_stored(run.snapstore, reference, path)
    if not isinstance(content, bytes):
        return run.emit(summary._asdict() | {"files": content}, [summary_line(summary), *content])
    if not run.json and not sys.stdout.isatty():
        return click.echo(content, nl=False)
    from base64 import b64encode

    lines = content.decode(errors="surrogateescape").replace("\r\n", "\n").removesuffix("\n").split("\n")
    return run.emit({"id": summary.id, "path": path, "base64": b64encode(content).decode()}, lines)


@command()
@reference_argument("first", metavar="[A]", default="latest")
@reference_argument("second", metavar="[B]", required=False)
@click.option("--patch", is_flag=True, help="Also give a unified diff.")
def diff(run: Run, first: str, second: str | None, patch: bool) -> None:
    """Show what changed from A (default: latest) to B (default: now).

    \b
    Examples:
      snapstore diff good
      snapstore diff before-upgrade latest --patch
    """
    from snapstore.operations.history import diff as compare

    result = compare(run.snapstore, first, second, patch)
    run.emit(result, ["No differences."] if result.same else comparison_lines(result))


@command()
@click.argument("subject", metavar="PATH|ROW")
@profile_option
@click.option("--limit", type=click.IntRange(1), default=20, help="At most this many (default 20).")
def log(run: Run, subject: str, profile: str | None, limit: int) -> None:
    """List the snapshots that changed a file or a row.

    \b
    Examples:
      snapstore log profiles/web/cordis.patch.yml
      snapstore log mcp-github
    """
    from snapstore.operations.log import log as read_log

    found = read_log(run.snapstore, subject, profile, limit + 1)
    lines = [
        line
        for each in found[:limit]
        for line in (summary_line(each.snapshot), *(f"  {text}" for text in each.changes))
    ]
    lines += ["... and more; raise --limit to see them"] * (len(found) > limit)
    run.emit({"log": found[:limit], "more": len(found) > limit}, lines)


@command()
@profile_option
def compose(run: Run, profile: str | None) -> None:
    """Print the effective rows, with the origin of each value."""
    from snapstore.operations.compose import compose as compose_rows

    name, rows = compose_rows(run.snapstore, profile)
    run.emit({"profile": name, "rows": rows}, row_lines(rows))
