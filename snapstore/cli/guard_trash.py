"""The commands that delete through the trash, and look into it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from snapstore.cli.guard_options import emit_verdict, keep_trash_option, policy_of, policy_options
from snapstore.cli.shell import Run, command
from snapstore.report.lines import Line, count, moment, size

if TYPE_CHECKING:
    from snapstore.guard.trash import Restored, TrashEntry


def _summary(entry: TrashEntry) -> str:
    return f"{count(entry.files, 'file')}, {size(entry.bytes)}"


def restored_lines(result: Restored) -> Iterator[Line]:
    yield from (f"Restored {path}" for path in result.restored)
    yield from ((f"Left alone, because something newer is there: {path}", "yellow") for path in result.kept)
    if result.kept:
        yield f"`snapstore trash {result.id} --to FOLDER` writes the copies elsewhere."
    elif not result.restored:
        yield "It is all there already; nothing changed."


@command()
@click.argument("path", type=click.Path(readable=False))
@click.option("--preview", is_flag=True, help="Only say what would go.")
@click.option("--force", is_flag=True, help="Also delete in a protected or confirm zone.")
@policy_options
def delete(run: Run, path: str, preview: bool, force: bool, **options: Any) -> None:
    """Delete a file or folder, keeping a copy in the trash."""
    from snapstore.guard import terminal

    if preview:
        return emit_verdict(run, terminal.preview_delete(policy_of(run, options), path))
    entry = terminal.delete(policy_of(run, options), path, force)
    return run.emit(
        entry, [f"Deleted {path} ({_summary(entry)}). `snapstore undo {entry.id}` brings it back."]
    )


@command("trash")
@click.argument("id", required=False)
@click.option(
    "--limit", type=click.IntRange(1), default=20, metavar="N", help="At most this many (default 20)."
)
@click.option("--to", type=click.Path(file_okay=False), metavar="DIR", help="Write the entry's files here.")
@keep_trash_option
def trash_command(run: Run, id: str | None, limit: int, to: str | None, **options: Any) -> None:
    """List what was deleted; `snapstore undo ID` brings it back."""
    from snapstore.guard import trash, wording

    if to and not id:
        raise click.UsageError("--to needs the ID of an entry")
    if options["keep_trash"]:
        trash.expire(run.snapstore, policy_of(run, options).settings())
    if id and to:
        run.emit(result := trash.restore_entry(run.snapstore, id, to), restored_lines(result))
    elif id:
        entry = trash.find_entry(run.snapstore, id)
        run.emit(
            entry, [f"{entry.id}  {moment(entry.time)}  {_summary(entry)}  by {entry.cause}", *entry.paths]
        )
    else:
        entries = trash.entries(run.snapstore)[:limit]
        lines = [
            f"{e.id}  {moment(e.time)}  {_summary(e):20}  {wording.some(e.paths, most=2)}" for e in entries
        ]
        run.emit({"entries": entries}, lines or ["The trash is empty."])
