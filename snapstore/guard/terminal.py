"""What a human does from a terminal: delete through the trash, approve and revoke."""

import os

from snapstore.errors import Refused
from snapstore.guard import trash, wording
from snapstore.guard.approvals import Approval, Approvals
from snapstore.guard.calls import effect_on, own_delete
from snapstore.guard.consent import record
from snapstore.guard.effects import Analysis
from snapstore.guard.effects.model import Action
from snapstore.guard.policy import Policy
from snapstore.guard.tiers import DISASTER
from snapstore.guard.verdict import Need, Verdict, judge
from snapstore.operations.context import Context
from snapstore.operations.snapshot import take_snapshot
from snapstore.worktree import system


def preview_delete(policy: Policy, path: str) -> Verdict:
    """The current folder stands for the workspace."""
    target = own_delete(path, os.getcwd(), "delete")
    if not path or not os.path.lexists(target.path):
        raise Refused(f"{path!r} does not exist")
    return judge(Analysis([target], [], []), path, policy.zones(os.getcwd()), raw=False)


def delete(policy: Policy, path: str, force: bool) -> trash.TrashEntry:
    """`force` is the human's approval."""
    verdict = preview_delete(policy, path)
    if verdict.objections and not (force and verdict.tier != DISASTER):
        way = "snapstore does not delete that" if verdict.tier == DISASTER else "--force deletes it anyway"
        raise Refused(f"{verdict.objections[0].why.removesuffix('.')}; {way}")
    [target] = verdict.lost
    if verdict.edits_composition:
        take_snapshot(policy.context, "before a delete", "guard")
    entry = trash.keep_copy(policy.context, [target], verdict.size, "snapstore delete", policy.settings())
    record(
        policy.context,
        "delete",
        f"trash {entry.id}, {wording.amount(verdict.size)} | {wording.line(target.path)}",
    )
    system.remove_tree(system.native(target.path))
    return entry


def allow(context: Context, id: str) -> Approval:
    with context.session():
        approval = Approvals(context.store_folder).grant(id)
        record(context, "allow", f"{approval.id} | {approval.consequence}")
    return approval


def allow_path(context: Context, path: str, kind: Action, recursive: bool) -> Approval:
    need = Need(kind, effect_on(kind, path, os.getcwd(), "").path, recursive)
    with context.session() as session:
        approval = Approvals(context.store_folder).add([need], wording.grant(need), "", granted=True)
        session.record("allow", f"{approval.id} | {approval.consequence}")
    return approval


def revoke(context: Context, id: str) -> Approval:
    approval = Approvals(context.store_folder).revoke(id)
    record(context, "revoke", approval.id)
    return approval
