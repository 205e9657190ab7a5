"""Control flow that all shells share. A statement maps one state to the states that may follow."""

import os
from collections.abc import Callable, Iterable, Mapping

from . import paths
from .findings import Findings
from .model import Scope, Unknown, known

MAX_STATES = 16
Step = Callable[[Scope], list[Scope]]


class Flow:
    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.stdin: list[str] = [Unknown("standard input")]
        self.output: list[str] = []

    def then(self, scopes: Iterable[Scope], step: Step) -> list[Scope]:
        distinct: list[Scope] = []
        for scope in scopes:
            self.findings.spend()
            for after in [scope] if scope.jump else step(scope):
                twins = (i for i, other in enumerate(distinct) if other._replace(ok=after.ok) == after)
                if (twin := next(twins, None)) is None:
                    distinct.append(after)
                elif distinct[twin].ok != after.ok:
                    distinct[twin] = after._replace(ok=None)
        return distinct if len(distinct) <= MAX_STATES else [blend(distinct)]

    def branch(self, scopes: list[Scope], on_success: Step | None, on_failure: Step | None) -> list[Scope]:
        def choose(scope: Scope) -> list[Scope]:
            if scope.ok is None:
                self.output.append(Unknown("the output of a branch"))
            after = []
            for ok, step in ((True, on_success), (False, on_failure)):
                if scope.ok in (ok, None):
                    after += step(scope._replace(ok=ok)) if step else [scope._replace(ok=ok)]
            return after

        return self.then(scopes, choose)

    def loop(self, scope: Scope, items: list[str], body: Callable[[Scope, str], list[Scope]]) -> list[Scope]:
        scopes = [scope]
        for item in items:

            def turn(scope: Scope, item: str = item) -> list[Scope]:
                after = land(body(scope, item), "continue")
                if known(item) or all(other._replace(ok=scope.ok) == scope for other in after):
                    return after
                # An unknown item stands for any number of turns: what one changes is unknown in the next.
                return [scope, *after, *land(body(blend([scope, *after]), item), "continue")]

            scopes = self.then(scopes, turn)
        return land(scopes, "break")

    def capture(
        self, scope: Scope, step: Step, stdin: list[str] | None = None
    ) -> tuple[list[Scope], list[str]]:
        outer = self.stdin, self.output
        self.stdin, self.output = self.stdin if stdin is None else stdin, []
        result = step(scope), self.output
        self.stdin, self.output = outer
        return result


def land(scopes: list[Scope], *jumps: str) -> list[Scope]:
    return [scope._replace(jump="") if scope.jump in jumps else scope for scope in scopes]


def blend(scopes: list[Scope]) -> Scope:
    """One state that stands for all of them: whatever differs is unknown."""

    def common[Value](maps: list[Mapping[str, Value]], unknown: Callable[[str], Value]) -> dict[str, Value]:
        every = {name: value for values in maps for name, value in values.items()}
        return {k: v if all(m.get(k) == v for m in maps) else unknown(f"${k}") for k, v in every.items()}

    return Scope(
        scopes[0].cwd if len({scope.cwd for scope in scopes}) == 1 else Unknown("$PWD"),
        common([scope.env for scope in scopes], Unknown),
        common([scope.variables for scope in scopes], lambda name: [Unknown(name)]),
        sourced=any(scope.sourced for scope in scopes),
    )


def change_directory(scope: Scope, target: str, findings: Findings) -> list[Scope]:
    """A folder that is missing now may be there by then, so both outcomes go on."""
    path = paths.absolute(target, scope.cwd)
    moved = scope.assign("OLDPWD", [scope.cwd])._replace(cwd=path, ok=True)
    if not known(path) or paths.foreign(path):
        return [moved]
    moved = moved._replace(cwd=os.path.normpath(path))
    real = paths.real(moved.cwd, "")
    gone = (effect.path + os.sep for effect in findings.effects if effect.action in ("delete", "move"))
    if real in findings.new_folders or (os.path.isdir(real) and not (real + os.sep).startswith(tuple(gone))):
        return [moved]
    return [moved, scope._replace(ok=False)]
