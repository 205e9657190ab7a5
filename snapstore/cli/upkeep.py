"""The commands that look after the store."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from snapstore.cli.shell import Run, command, reference_argument
from snapstore.report.lines import Line, count, moment, size

if TYPE_CHECKING:
    from snapstore.operations.upkeep import Verified


def _verified_lines(result: Verified) -> Iterator[Line]:
    for id, paths in result.affected.items():
        yield f"{id} is damaged: {', '.join(path or 'its list of files' for path in paths)}", "red"
    totals = f"{count(result.snapshots, 'snapshot')}, {count(result.objects, 'object')}"
    if result.ok:
        yield f"OK: {totals}", "green"
    else:
        yield f"FAILED: {count(len(result.affected), 'snapshot')} damaged, of {totals}", "red"
        yield "next: `snapstore snapshot` saves afresh whatever the home still has, which mends those too"


@command()
def verify(run: Run) -> int:
    """Hash every stored object, and name damaged snapshots."""
    from snapstore.operations.upkeep import verify as verify_store

    result = verify_store(run.snapstore)
    run.emit(result, _verified_lines(result))
    return int(not result.ok)


@command(scoped=True)
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
def prune(run: Run, dry_run: bool) -> None:
    """Drop old snapshots, and give their space back.

    It keeps each profile's last good snapshot, pinned ones, and saves for undo for 30 days.
    """
    from snapstore.operations.prune import prune as prune_store

    result = prune_store(run.snapstore, dry_run)
    dropped = count(len(result.dropped), "snapshot")
    text = f"Would drop {dropped}" if dry_run else f"Dropped {dropped} and freed {size(result.freed_bytes)}"
    run.emit(result, [*result.dropped * dry_run, f"{text}; {result.kept} kept."])


def _pin(run: Run, reference: str, pinned: bool) -> None:
    from snapstore.operations.upkeep import pin as set_pin

    id = set_pin(run.snapstore, reference, pinned)
    run.emit({"id": id, "pinned": pinned}, [f"{'Pinned' if pinned else 'Unpinned'} {id}."])


@command()
@reference_argument()
def pin(run: Run, reference: str) -> None:
    """Keep a snapshot for good."""
    _pin(run, reference, True)


@command()
@reference_argument()
def unpin(run: Run, reference: str) -> None:
    """Let retention drop a pinned snapshot again."""
    _pin(run, reference, False)


@command()
@click.argument("number", metavar="[N]", type=click.IntRange(0), default=20)
def journal(run: Run, number: int) -> None:
    """Show the last N things that changed the home or the store."""
    with run.snapstore.session() as session:
        lines = session.store.journal.last(number)
    run.emit({"journal": lines}, (f"{moment(line.time)}  {line.action:10} {line.detail}" for line in lines))


@command()
def salvage(run: Run) -> int:
    """Rebuild a damaged store from whatever is readable."""
    from snapstore.operations.upkeep import salvage as salvage_store

    result, kept = salvage_store(run.snapstore)
    first = f"Rebuilt the store. The damaged database is kept as {kept}." if kept else "The store is sound."
    run.emit(
        result._asdict() | {"ok": result.ok, "damaged_database": kept}, [first, *_verified_lines(result)]
    )
    return 0


@command()
def adopt(run: Run) -> None:
    """Make the --store serve this home, as after a move."""
    with run.snapstore.session(adopt=True):
        home, store = run.snapstore.home, run.snapstore.store_folder
    run.emit({"home": home, "store": store}, [f"The store in {store} serves {home}."])
