"""Whether the guard is on. The running guard looks at every call, so a change needs no restart."""

from contextlib import suppress

from snapstore.errors import Damaged
from snapstore.guard import records
from snapstore.operations.context import Context


def is_on(context: Context) -> bool:
    with suppress(Damaged):
        return bool(records.load(records.guard_folder(context.store_folder, "switch")) != "off")
    return True


def switch(context: Context, on: bool) -> None:
    with context.session() as session:
        records.save(records.guard_folder(context.store_folder, "switch"), "on" if on else "off")
        session.record("guard-on" if on else "guard-off", "")
