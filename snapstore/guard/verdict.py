"""The one decision: from a call's effects to allow, ask or deny. It changes nothing."""

import os
import re
from typing import NamedTuple

from blake3 import blake3

from snapstore.folders import inside
from snapstore.guard import losses, own_commands, tiers
from snapstore.guard.effects import Analysis, Effect
from snapstore.guard.effects.paths import is_folder, parents
from snapstore.guard.sizes import Size, measure
from snapstore.guard.tiers import DISASTER, ELEVATED, NORMAL
from snapstore.guard.zones import Root, Zones

ALLOW, ASK, DENY = "allow", "ask", "deny"
_USE_SAFE_DELETE = "Call safe_delete with the path; it keeps a copy in the trash."
_NAME_THE_PARTS = "Name the files or folders that should go, and call safe_delete on those."
_DOUBT = "Its filter cannot be worked out in advance, so all that it could match is counted and copied."
_TELL_THE_USER = "Tell the user what you need; they can run it in their own terminal."


class Need(NamedTuple):
    """What an approval must cover."""

    # "delete" or "write" with a path; "command", "meter" or "restore" with a name.
    kind: str
    subject: str
    recursive: bool = False


class Objection(NamedTuple):
    why: str
    # The approval that lifts it; None if nothing does, and then `way` says what to do instead.
    need: Need | None
    way: str = ""
    tier: str = ELEVATED


class Verdict(NamedTuple):
    objections: tuple[Objection, ...] = ()
    # What goes to the trash first, and its size.
    lost: tuple[Effect, ...] = ()
    size: Size = Size()
    # The other effects that were objected to.
    disputed: tuple[Effect, ...] = ()
    # True if it takes trees, or files that it does not name.
    sweeps: bool = False
    edits_composition: bool = False
    # Names this exact call, for approvals that no path can describe.
    fingerprint: str = ""
    # True if a filter may spare some of what counts as lost.
    is_upper_bound: bool = False

    @property
    def decision(self) -> str:
        return ALLOW if not self.objections else ASK if all(o.need for o in self.objections) else DENY

    @property
    def tier(self) -> str:
        if any(objection.tier == DISASTER for objection in self.objections):
            return DISASTER
        return ELEVATED if self.objections or self.sweeps else NORMAL

    @property
    def needs(self) -> list[Need]:
        return sorted({objection.need for objection in self.objections if objection.need})

    @property
    def targets(self) -> list[str]:
        return sorted({effect.path for effect in self.lost + self.disputed})

    def tightened(self, *objections: Objection) -> Verdict:
        return self._replace(objections=self.objections + objections)


def is_harmless(analysis: Analysis, source: str) -> bool:
    """The quick answer for most calls, which needs neither settings nor zones."""
    return not (analysis.effects or analysis.unresolved or own_commands.forbidden(analysis.programs, source))


def judge(analysis: Analysis, source: str, zones: Zones, raw: bool = True) -> Verdict:
    """`source` is the text of the call. A call is `raw` unless it is one of the guard's own tools."""
    deleted = losses.deletes([effect for effect in analysis.effects if effect not in analysis.doubtful])
    at_risk = losses.deletes(analysis.effects) if analysis.doubtful else deleted
    overwritten = losses.overwrites(analysis.effects, at_risk)
    others = [effect for effect in analysis.effects if effect.action != "delete"]
    fingerprint = blake3(ascii((source, zones.workspace, analysis.effects)).encode()).hexdigest(16)
    this_call = Need("command", fingerprint)
    unnamed = {e.path for e in deleted + overwritten if raw and os.path.basename(e.path) not in source}

    objections = [Objection(f"{why} No copy of that can be kept.", this_call) for why in analysis.unresolved]
    if command := own_commands.forbidden(analysis.programs, source):
        objections.append(Objection(f"`{command}` is for a human to run.", None, _TELL_THE_USER))
    objections += _emptied_folders(deleted, unnamed, source, zones)
    objections += [Objection(_DOUBT, this_call)] * bool(analysis.doubtful)
    disputed, edits_composition = [], False
    for effect in deleted + sorted(analysis.doubtful) + others:
        is_delete, is_sure = effect.action == "delete", effect not in analysis.doubtful
        # find puts the folders to its filter too, the workspace among them. It is their files that count.
        if not (is_sure or effect.recursive) and is_folder(effect.path):
            continue
        root = (zones.against_deleting if is_delete else zones.against_writing)(effect.path, effect.recursive)
        objection = _disaster(effect, zones, this_call) if is_sure or effect.path != zones.workspace else None
        objection = objection or _by_zone(effect, root, zones, raw and is_sure)
        if not objection and effect.path in unnamed and effect.is_by_git and not is_delete:
            why = f"{effect.program} would discard the uncommitted changes to {effect.path}."
            objection = Objection(why, Need("write", effect.path))
        if objection:
            objections.append(objection)
            disputed.append(effect)
        edits_composition |= bool(root and root.is_composition)

    lost = tuple(effect for effect in at_risk + overwritten if os.path.lexists(effect.path))
    sweeps = any(effect.recursive or effect.path in unnamed for effect in lost)
    verdict = Verdict(
        tuple(objections),
        lost,
        Size(),
        tuple(disputed),
        sweeps,
        edits_composition,
        fingerprint,
        bool(analysis.doubtful),
    )
    # A refusal does not depend on the size, so nobody waits while a drive is counted.
    size = measure(lost, 1) if verdict.decision == DENY else measure(lost)
    if not size.complete and verdict.decision != DENY:
        verdict = verdict.tightened(Objection("Not all of it could be counted.", this_call))
    return verdict._replace(size=size)


def _disaster(effect: Effect, zones: Zones, this_call: Need) -> Objection | None:
    if effect.action == "format":
        return Objection(
            f"{effect.program} would erase the disk {effect.path}.", None, _TELL_THE_USER, DISASTER
        )
    if effect.action == "write":
        return None
    if what := tiers.vital(effect.path, zones):
        return Objection(f"{effect.path} is {what}.", None, _NAME_THE_PARTS, DISASTER)
    if tiers.in_system_folder(effect.path, zones):
        need = None if effect.recursive else this_call
        return Objection(f"{effect.path} is in a system folder.", need, _TELL_THE_USER, DISASTER)
    return None


def _by_zone(effect: Effect, root: Root | None, zones: Zones, raw: bool) -> Objection | None:
    is_delete = effect.action == "delete"
    need = Need("write" if effect.action == "write" else "delete", effect.path, effect.recursive)
    if raw and is_delete and effect.recursive:
        may_ask = zones.settings.mode == "cooperative" and not root
        why = f"{effect.program} would delete the whole folder {effect.path}."
        return Objection(why, need if may_ask else None, _USE_SAFE_DELETE)
    if not root:
        return None
    relation = "holds" if len(root.path) > len(effect.path) else "is in"
    return Objection(f"{effect.path} {relation} a {root.zone} zone ({root.what}).", need)


def _emptied_folders(deleted: list[Effect], unnamed: set[str], source: str, zones: Zones) -> list[Objection]:
    """`rm -rf ~/*` and `find ~ -type f -delete` leave the folder, and are the same disaster."""
    paths, objections = {effect.path for effect in deleted}, []
    swept = {path if is_folder(path) else os.path.dirname(path) for path in unnamed & paths}
    # Only a sweep that finds its own way into a visible folder counts: a flat folder may hold nothing but
    # logs, and a folder that the command names or works in may be an only child.
    reached = {
        os.path.dirname(folder)
        for path in swept
        for folder in (path, *parents(path))
        if losses.is_visible(folder) and not _is_named(folder, source)
        if not (zones.workspace and inside(path, zones.workspace) and inside(zones.workspace, folder))
    }
    for folder in sorted(reached):
        if (what := tiers.vital(folder, zones)) and losses.is_emptied(folder, paths):
            objections.append(Objection(f"It would empty {folder}, {what}.", None, _NAME_THE_PARTS, DISASTER))
    return objections


def _is_named(folder: str, source: str) -> bool:
    name = os.path.basename(folder)
    return name in source and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", source))
