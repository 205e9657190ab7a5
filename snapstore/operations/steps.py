"""One change of the home: from the tree that is there to the one that is wanted, saved first and undoable."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from snapstore.composition import layout
from snapstore.composition.scope import Scope
from snapstore.operations.session import Session
from snapstore.operations.snapshot import facts_about
from snapstore.operations.states import SAVE, scope_of, states_of
from snapstore.operations.tree_files import TreeFiles, out_of_scope
from snapstore.store.snapshots import Snapshot
from snapstore.store.tree import Entry, Trees

# As a root: everything that profiles share.
SHARED = "."


class Pick(NamedTuple):
    """Parts of a snapshot."""

    snapshot: Snapshot
    roots: Sequence[str]


class Step(NamedTuple):
    scope: Scope
    before: bytes
    after: bytes
    # What `undo` will put back.
    roots: Sequence[str]

    def files(self, session: Session) -> TreeFiles:
        """The home as it would be afterwards."""
        return TreeFiles(session.trees, self.after, session.context.home, self.scope)


def whole(trees: Trees, tree: bytes) -> list[str]:
    """The roots of everything in a tree. They leave out profiles that it does not have."""
    return [SHARED, *map(layout.profile_path, trees.children(trees.find(tree, layout.PROFILES)))]


def _take(trees: Trees, base: bytes, pick: Pick, scanned: Scope) -> bytes:
    source, scope, roots = pick.snapshot.tree, scope_of(pick.snapshot), set(pick.roots)
    if scope.only:
        for path, entry in trees.walk(source):
            shared = SHARED in roots and not layout.profile_of(path)
            chosen = shared or any(f"{path}/".startswith(f"{root}/") for root in roots)
            if chosen and entry.is_file and not trees.is_behind_link(base, path):
                base = trees.replace_content(base, path, entry)
        return base
    if SHARED in roots:
        roots = (roots | trees.read(base).keys() | trees.read(source).keys()) - {SHARED, layout.PROFILES}
    elif layout.SETTINGS not in trees.read(base) and any(root.count("/") == 1 for root in roots):
        # The host may since have moved the settings into the very layer that is going back.
        roots.add(layout.SETTINGS)
    result = trees.graft(base, source, sorted(roots))
    if scope == scanned:
        return result
    # What the snapshot could not have held is not missing from it.
    for path, entry in out_of_scope(trees, base, result, scope):
        result = trees.replace(result, path, entry, base)
    return result


def step_to(
    session: Session, picks: Sequence[Pick], keep: bool = True, scanned: tuple[Scope, bytes] | None = None
) -> Step:
    """`scanned` is a scan of a moment ago, which is used if its scope will do."""
    scope = session.present_scope()
    for pick in picks:
        scope = scope.widened(scope_of(pick.snapshot))
    after = before = scanned[1] if scanned and scanned[0] == scope else session.scan(scope, keep)
    for pick in picks:
        after = _take(session.trees, after, pick, scope)
    return Step(scope, before, after, sorted({root for pick in picks for root in pick.roots}))


def take_step(
    session: Session, step: Step, action: str, detail: str, abandon: Iterable[str] | None = None, **note: Any
) -> Snapshot:
    """Returns the save of what was there. With `abandon`, those states and the ones left are good no more."""
    from snapstore.worktree.plan import COPY, decide_from_disk, make_plan

    context, trees, transaction = session.context, session.trees, session.transaction()
    from_disk = decide_from_disk(context.home, step.scope, session.scanner())

    def decide(path: str, old: Entry | None, new: Entry) -> str:
        return from_disk(path, old, new) if session.links.may_create(path, new.link) else COPY

    plan = make_plan(trees, step.before, step.after, step.scope, decide)
    transaction.verify(plan)
    facts = facts_about(session, step.before, step.scope, context.check_home())
    if "undoes" in note:
        facts["undone"] = True
    old, new = states_of(trees, step.before), states_of(trees, step.after)
    changed = [name for name in old if old[name] != new.get(name)]
    left = {old[name] for name in changed}
    if abandon is not None and step.scope != (usual := session.present_scope()):
        # Snapshots know this state as the usual scope sees it.
        left |= {state for name, state in states_of(trees, session.scan(usual)).items() if name in changed}
    save = session.snapshots.add(step.before, f"before {action}", SAVE, facts)
    session.store.commit()
    note = {
        "action": action,
        "detail": f"{detail}; the state before is {save.id}",
        "save": save.id,
        "undo": {"roots": list(step.roots)},
        "left": [] if abandon is None else sorted({*left, *abandon}),
        "reached": [state for name, state in new.items() if state != old.get(name)],
    } | note
    transaction.run(plan, step.before, step.after, note)
    session.conclude(note)
    transaction.close()
    for path in (path for path, choice in plan.lost_links.items() if choice == COPY):
        context.notify(f"{path} was a link that has since changed, so it came back as a plain copy")
    return save
