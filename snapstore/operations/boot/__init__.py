"""The trial boot: what the installed host really does with a home, learnt from a scratch copy."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from snapstore.check.findings import Finding
from snapstore.composition import layout
from snapstore.composition.scope import Scope
from snapstore.folders import absolute

if TYPE_CHECKING:
    from snapstore.operations.boot.verdict import Verdict
    from snapstore.operations.context import Context

RULES = {
    "row-failed": "The host could not import a row, rejected its config, or the row's code threw an error.",
    "missing-service": "A row needs a service that nothing provides: its provider is disabled, replaced "
    "or not installed.",
    "waiting": "A row only waits for a service of another row, which is reported as the cause.",
    "skipped": "The host left out a bundle or a row, and said why.",
    "crash": "The host ended while it started, or in the first moment after it looked ready.",
    "hang": "A row never finished starting, or the host stopped responding. SNAPSTORE_BOOT_TIMEOUT sets how "
    "many seconds it may go without progress (default: 30).",
}
_HINT = "`snapstore bisect` finds the change behind it; `snapstore rollback` returns to a state that starts"
_HINTS = {"waiting": "mend the cause first"}


class Boot(NamedTuple):
    findings: list[Finding]
    unchecked: list[str]
    # True if the profile started with every row; None if that could not be told.
    started: dict[str, bool | None]


def to_boot(verdicts: dict[str, Verdict]) -> Boot:
    from snapstore.check.api import error
    from snapstore.check.locate import to_finding
    from snapstore.report.masking import mask

    boot = Boot([], [], {})
    for name, verdict in verdicts.items():
        boot.started[name] = verdict.started
        boot.unchecked.extend(mask(f"the start of profile {name}: {doubt}") for doubt in verdict.doubts)
        for rule, message, effect, place in verdict.faults:
            where = place or f"{layout.profile_path(name)}/{layout.MANIFEST}"
            problem = error(f"boot/{rule}", where, message, effect, _HINTS.get(rule, _HINT))
            boot.findings.append(to_finding(problem, [name]))
    return boot


def trial_boot(
    context: Context, profiles: Sequence[str], *, patches: Sequence[str] = (), home: str | None = None
) -> Boot:
    """Start each profile on a copy of the live home, or of `home`."""
    from snapstore.operations.boot.run import try_profiles

    home = absolute(home) if home else context.home
    return to_boot(try_profiles(context.host, home, profiles, context.progress, patches=patches))


def trial_of_state(
    context: Context, present: bytes, candidate: bytes, scope: Scope, profiles: Sequence[str]
) -> Boot:
    """Start each profile as the stored tree `candidate` has it; `present` is the live home's tree."""
    from snapstore.operations.boot.run import try_profiles
    from snapstore.operations.boot.state import bring_to_state

    prepare = partial(bring_to_state, context, present, candidate, scope)
    return to_boot(try_profiles(context.host, context.home, profiles, context.progress, prepare=prepare))
