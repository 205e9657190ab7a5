"""The options that adjust the guard's policy."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from snapstore.cli.shell import Run
from snapstore.folders import absolute

if TYPE_CHECKING:
    from snapstore.guard.policy import Policy
    from snapstore.guard.verdict import Verdict

_ROOT: dict[str, Any] = {"multiple": True, "type": click.Path(), "metavar": "DIR"}
keep_trash_option = click.option(
    "--keep-trash", type=click.IntRange(1), metavar="N", help="Trash entries to keep (default 200)."
)
_OPTIONS = (
    click.option("--write-root", "write_roots", help="Also protect this folder.", **_ROOT),
    click.option("--confirm-root", "confirm_roots", help="Also ask before deletes in this folder.", **_ROOT),
    click.option("--no-home-confirm", is_flag=True, help="Do not ask before deletes in the OS home."),
    click.option(
        "--mode", type=click.Choice(["strict", "cooperative"]), help="How raw recursive deletes fare."
    ),
    keep_trash_option,
)


def policy_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def given_settings(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value}
    given |= {name: list(map(absolute, value)) for name, value in given.items() if name.endswith("_roots")}
    return given | {"home_confirm": False} if given.pop("no_home_confirm", False) else given


def policy_of(run: Run, options: dict[str, Any], profile: str | None = None) -> Policy:
    """The config file, then what `guard install` was given, then this run's options."""
    from snapstore.composition.parsed import mapping
    from snapstore.guard.mounting import mounts
    from snapstore.guard.policy import Policy

    mounted = [mapping(mount.config, "settings") for mount in mounts(run.snapstore.home, profile)]
    return Policy(run.snapstore, *mounted, given_settings(options))


def emit_verdict(run: Run, verdict: Verdict) -> None:
    from snapstore.guard import wording

    ways = list(dict.fromkeys(objection.way for objection in verdict.objections if not objection.need))
    reasons = list(dict.fromkeys(wording.line(objection.why) for objection in verdict.objections))
    result = {
        "decision": verdict.decision,
        "tier": verdict.tier,
        "targets": verdict.targets,
        "reasons": reasons,
    }
    colour = {"allow": "green", "ask": "yellow", "deny": "red"}[verdict.decision]
    headline = f"{verdict.decision} ({verdict.tier})", colour
    run.emit(result | verdict.size._asdict(), [headline, *wording.consequence(verdict).splitlines(), *ways])
