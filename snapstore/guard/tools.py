"""The tools that the guard gives the agent. Each docstring is what the model reads."""

import inspect
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from snapstore.errors import Refused
from snapstore.guard import switch, trash, wording
from snapstore.guard.calls import ToolCall, effect_on, own_delete
from snapstore.guard.consent import Host
from snapstore.guard.effects import Analysis, Effect
from snapstore.guard.gate import Gate
from snapstore.guard.sizes import Size
from snapstore.guard.verdict import DENY, Need, Objection, Verdict, judge
from snapstore.operations.restore import restore
from snapstore.operations.snapshot import take_snapshot
from snapstore.worktree import system

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer"}


class Use(NamedTuple):
    gate: Gate
    call: ToolCall
    host: Host

    def judge(self, effect: Effect) -> Verdict:
        zones = self.gate.policy.zones(self.call.workspace)
        return judge(Analysis([effect], [], []), self.call.source, zones, raw=False)

    def carry_out(self, effects: Callable[[], list[Effect]], action: Callable[[], str]) -> str:
        """Pass the same gate as any other call."""
        receipt = self.gate.admit(self.call, lambda: Analysis(effects(), [], []), self.host, raw=False)
        try:
            done = action()
        finally:
            notes = self.gate.settle(receipt) if receipt else ""
        return f"{done}\n{notes}".strip()


def safe_delete(use: Use, path: str, reason: str = "", preview: bool = False) -> str:
    """Delete a file or a whole folder, keeping a copy in the trash. Use this in place of a recursive rm.
    The path is literal, without wildcards. With preview, only say what would go."""

    def targets() -> list[Effect]:
        return [own_delete(path, use.call.cwd, "safe_delete")]

    def delete() -> str:
        system.remove_tree(system.native(target.path))
        return f"Deleted {wording.line(target.path)}."

    if not os.path.lexists((target := targets()[0]).path):
        raise Refused(f"{target.path} does not exist, so there is nothing to delete; go on without this step")
    if preview:
        verdict = use.judge(target)
        return f"{wording.consequence(verdict)}\nThe verdict would be: {verdict.decision}."
    return use.carry_out(targets, delete)


def safety_ask(use: Use, path: str, kind: str, reason: str, recursive: bool = False) -> str:
    """Ask the user to approve one change of a guarded path in the next five minutes. kind is "delete" or
    "write"; recursive extends it to everything below the path."""
    if kind not in ("delete", "write"):
        raise Refused('kind must be "delete" or "write"')
    effect = effect_on("delete" if kind == "delete" else "write", path, use.call.cwd, "the call")
    verdict = use.judge(effect := effect._replace(recursive=effect.recursive or recursive))
    if verdict.decision == DENY:
        raise use.gate.consent.deny(use.call, verdict)
    need = Need(kind, effect.path, effect.recursive)
    if use.gate.consent.approvals.covering([need]):
        return "The user has approved it for one use. Make the change now."
    why = wording.grant(need)
    use.gate.consent.ask(use.call, verdict.tightened(Objection(why, need)), use.host)
    use.gate.consent.approvals.add([need], why, wording.line(reason, 400), granted=True)
    return "The user approved it for one use, within five minutes."


def safety_trash(use: Use, limit: int = 20) -> str:
    """List the newest entries of the trash."""
    lines = [
        f"{entry.id}  {wording.amount(Size(entry.files, entry.bytes))}  {wording.some(entry.paths)}"
        for entry in trash.entries(use.gate.context)[:limit]
    ]
    return "\n".join(lines) or "The trash is empty."


def safety_undo(use: Use, id: str, to: str = "") -> str:
    """Bring an entry back from the trash, where it was or into the folder `to`. Nothing is overwritten."""
    context, to = use.gate.context, to and os.path.join(use.call.cwd, os.path.expanduser(to))
    entry = trash.find_entry(context, id)

    def put_back() -> str:
        result = trash.restore_entry(context, entry.id, to)
        kept = f"\nLeft alone, because something newer is there: {wording.some(result.kept)}"
        restored = wording.some(result.restored) or "nothing; it is all there"
        return f"Restored {restored}.{kept * bool(result.kept)}"

    writes = [Effect("write", place, True, "safety_undo") for place in trash.places(entry, to)]
    return use.carry_out(lambda: writes, put_back)


def safety_snapshot(use: Use, label: str = "") -> str:
    """Save DSH's composition (profiles, patches, installed plugins), before changing it."""
    return f"Saved as snapshot {take_snapshot(use.gate.context, wording.line(label, 80), 'guard').id}."


def safety_restore(use: Use, id: str, reason: str = "") -> str:
    """Put DSH's composition back as it was in a snapshot. The user must approve it."""
    context = use.gate.context
    plan = restore(context, id, preview=True)
    if plan.changes.same:
        return f"The composition is as in snapshot {plan.source} already."
    changes = wording.some(f"{file.path} ({file.change})" for file in plan.changes.files)
    why = f"It would restore snapshot {plan.source}: {changes}."
    verdict = Verdict((Objection(why, Need("restore", plan.source)),), fingerprint=plan.source)
    use.gate.consent.obtain(use.call, verdict, use.host)
    restore(context, plan.source)
    return f"Restored snapshot {plan.source}.\n{wording.findings(context.check_home())}"


def safety_check(use: Use) -> str:
    """Check whether DSH will start with its composition as it is now."""
    return wording.findings(use.gate.context.check_home())


def safety_journal(use: Use, limit: int = 20) -> str:
    """Show the latest lines of snapstore's journal: denials, approvals, deletes, snapshots and restores."""
    with use.gate.context.session() as session:
        lines = session.store.journal.last(min(limit, 200))
    # The lines were masked when they were written.
    shown = (f"{line.action}  {wording.line(line.detail, hide=str)}" for line in lines)
    return "\n".join(shown) or "The journal is empty."


def safety_status(use: Use) -> str:
    """Show the guard's mode, what this conversation has deleted, open approvals and recent snapshots."""
    gate = use.gate
    settings, reading = gate.policy.settings(), gate.meter(use.call.conversation).read()
    with gate.context.session() as session:
        snapshots = [f"{each.id} {each.label}".strip() for each in session.store.snapshots.newest_first()]
    approvals = [
        f"{a.id} ({'approved' if a.granted else 'waiting'})" for a in gate.consent.approvals.current()
    ]
    lines = [
        f"The guard is {'on' if switch.is_on(gate.context) else 'off'}, in {settings.mode} mode.",
        f"Deleted: {wording.amount(Size(reading.files, reading.bytes))} of {settings.meter_mib:g} MiB.",
        f"Requests: {wording.some(approvals) or 'none'}",
        f"Snapshots: {wording.some(snapshots) or 'none'}",
    ]
    return "\n".join(lines)


_ALL: tuple[Callable[..., str], ...] = (
    safe_delete, safety_ask, safety_trash, safety_undo, safety_snapshot, safety_restore, safety_check,
    safety_journal, safety_status,
)  # fmt: skip
TOOLS = {tool.__name__: tool for tool in _ALL}


def _parameters(name: str) -> list[inspect.Parameter]:
    return list(inspect.signature(TOOLS[name]).parameters.values())[1:]


def definitions() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "description": " ".join(str(tool.__doc__).split()),
            "parameters": {
                "type": "object",
                "properties": {
                    each.name: {"type": _JSON_TYPES[each.annotation]} for each in _parameters(name)
                },
                "required": [each.name for each in _parameters(name) if each.default is each.empty],
            },
        }
        for name, tool in TOOLS.items()
    ]


def run(gate: Gate, call: ToolCall, host: Host) -> str:
    arguments = {}
    for each in _parameters(call.name):
        value = each.default if call.arguments.get(each.name) is None else call.arguments[each.name]
        is_blank = (value == "" != each.default) or (type(value) is int and value < 1) or "\0" in str(value)
        if type(value) is not each.annotation or is_blank:
            raise Refused(f"{call.name} needs `{each.name}` to be a usable {_JSON_TYPES[each.annotation]}")
        arguments[each.name] = value
    return TOOLS[call.name](Use(gate, call, host), **arguments)
