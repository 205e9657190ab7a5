"""The commands with which a human answers the guard's requests."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import click

from snapstore.cli.shell import Run, command
from snapstore.report.lines import Line

if TYPE_CHECKING:
    from snapstore.guard.approvals import Approval


def _fields(approval: Approval) -> dict[str, Any]:
    return approval._asdict() | {"seconds_left": int(approval.seconds_left)}


def _lines(approval: Approval) -> Iterator[Line]:
    from snapstore.guard.wording import prompt

    state, colour = ("approved for one use", "green") if approval.granted else ("waiting", "yellow")
    yield f"{approval.id}  {state}, {approval.seconds_left:.0f} s left", colour
    yield from (f"  {line}" for line in prompt(approval.consequence, approval.story).split("\n") if line)


@command()
def approvals(run: Run) -> None:
    """List the agent's waiting requests, and unused approvals."""
    from snapstore.guard.approvals import Approvals

    current = Approvals(run.snapstore.store_folder).current()
    lines = [line for approval in current for line in _lines(approval)]
    run.emit({"approvals": list(map(_fields, current))}, lines or ["Nothing is waiting."])


@command()
@click.argument("id", required=False)
@click.option("--path", type=click.Path(readable=False), help="Approve a change of this path in advance.")
@click.option("--kind", type=click.Choice(["delete", "write"]), help="The kind of change.")
@click.option("--recursive", is_flag=True, help="Also the folder's contents.")
def allow(
    run: Run, id: str | None, path: str | None, kind: Literal["delete", "write"] | None, recursive: bool
) -> None:
    """Approve one call of the agent, for five minutes."""
    from snapstore.guard import terminal

    if id and not (path or kind or recursive):
        approval = terminal.allow(run.snapstore, id)
    elif path and kind and not id:
        approval = terminal.allow_path(run.snapstore, path, kind, recursive)
    else:
        raise click.UsageError("give the ID of a request, or else --path and --kind")
    run.emit(_fields(approval), _lines(approval))


@command()
@click.argument("id")
def revoke(run: Run, id: str) -> None:
    """Withdraw a request or an approval."""
    from snapstore.guard import terminal

    run.emit({"id": terminal.revoke(run.snapstore, id).id, "revoked": True}, [f"Revoked {id}."])
