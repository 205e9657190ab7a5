"""The commands that mount, switch and explain the guard."""

import os
from collections.abc import Iterator
from typing import Any

import click

from snapstore.cli.guard_options import emit_verdict, given_settings, policy_of, policy_options
from snapstore.cli.shell import Run, command, common_options, no_boot_option, profile_option
from snapstore.errors import SnapstoreError
from snapstore.report.lines import Line


def _where(profile: str | None) -> str:
    return f"the profile {profile}" if profile else "every profile"


@command()
@profile_option
@no_boot_option
@policy_options
def install(run: Run, profile: str | None, no_boot: bool, **options: Any) -> None:
    """Mount the guard in every profile, or in one."""
    from snapstore.guard import mounting
    from snapstore.guard.switch import is_on

    mounting.install(run.snapstore, profile, given_settings(options), not no_boot)
    lines = [f"Mounted the guard in {_where(profile)}. Restart DSH if it is running."]
    lines += (
        [] if (on := is_on(run.snapstore)) else ["It is switched off; `snapstore guard on` switches it on."]
    )
    run.emit({"mounted": True, "profile": profile, "on": on}, lines)


@command()
@profile_option
@no_boot_option
def uninstall(run: Run, profile: str | None, no_boot: bool) -> None:
    """Take the guard out. The trash stays."""
    from snapstore.guard import mounting

    removed = [mount.profile for mount in mounting.uninstall(run.snapstore, profile, not no_boot)]
    lines = [f"Took the guard out of {_where(name)}." for name in removed] or ["The guard is not mounted."]
    run.emit({"mounted": False, "changed": bool(removed)}, lines)


@command()
@profile_option
def status(run: Run, profile: str | None) -> int:
    """Say where the guard is mounted, and whether it is on and can run."""
    from snapstore.guard.mounting import fault_of, mounts
    from snapstore.guard.switch import is_on
    from snapstore.report.masking import mask

    faults = {mount.profile: mask(fault_of(mount.config)) for mount in mounts(run.snapstore.home, profile)}
    on, mode = is_on(run.snapstore), policy_of(run, {}, profile).settings().mode

    def lines() -> Iterator[Line]:
        for name, fault in faults.items():
            yield (
                (f"Mounted in {_where(name)}, but it cannot run: {fault}", "red")
                if fault
                else f"Mounted in {_where(name)}."
            )
        if not faults:
            yield "The guard is not mounted; `snapstore guard install` mounts it."
        else:
            yield (f"It is on, in {mode} mode.", "green") if on else ("It is switched off.", "yellow")

    found = [{"profile": name, "fault": fault or None} for name, fault in faults.items()]
    ok = not any(faults.values())
    run.emit({"ok": ok, "mounted": bool(faults), "on": on, "mode": mode, "mounts": found}, lines())
    return int(not ok)


def _switch(run: Run, on: bool) -> None:
    from snapstore.guard.switch import switch

    switch(run.snapstore, on)
    run.emit({"on": on}, [f"The guard is {'on' if on else 'off'}."])


@command()
def on(run: Run) -> None:
    """Switch the guard on, without a restart."""
    _switch(run, True)


@command()
def off(run: Run) -> None:
    """Switch the guard off, without a restart."""
    _switch(run, False)


@command(context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND", type=click.UNPROCESSED)
@click.option("--shell", type=click.Choice(["bash", "pwsh"]), help="Default: pwsh on Windows, else bash.")
@click.option("--cwd", type=click.Path(exists=True, file_okay=False), default=".", help="The workspace.")
@profile_option
@policy_options
def test(
    run: Run, words: tuple[str, ...], shell: str | None, cwd: str, profile: str | None, **options: Any
) -> None:
    """Explain the verdict on a command. Nothing is run or recorded.

    Quote the command, so that your own shell leaves it alone.

    \b
    Example:
      snapstore guard test -- 'cd build && rm -rf *'
    """
    from snapstore.guard.calls import SHELL

    # Of several words, one with a space in it must have been quoted.
    quoted = [
        '"' + word.replace('"', '"\'"\'"') + '"' if " " in word and words[1:] else word for word in words
    ]
    if not (source := " ".join(quoted)).strip():
        raise SnapstoreError("the command is empty")
    emit_verdict(run, policy_of(run, options, profile).explain(source, shell or SHELL, os.path.abspath(cwd)))


guard = click.Group(
    "guard",
    [install, uninstall, status, on, off, test],
    params=list(common_options()),
    help="Mount, switch or try the guard.\n\nIt is a net for accidents, not a sandbox.",
)


@command()
@profile_option
@policy_options
def policy(run: Run, profile: str | None, **options: Any) -> None:
    """Print the guard's zones and settings."""
    zones = policy_of(run, options, profile).zones()
    settings = zones.settings._asdict()

    def lines() -> Iterator[Line]:
        for heading, roots in (
            ("Protected: no write or delete", zones.protected),
            ("Confirm: no delete", zones.confirm),
        ):
            yield f"{heading} without approval", "yellow"
            yield from (f"  {root.path}  ({root.what})" for root in roots)
        yield "Free: the rest, and the inside of the agent's workspace unless that is the OS home", "green"
        yield ", ".join(
            f"{name} = {str(value).lower()}" for name, value in settings.items() if "roots" not in name
        )

    paths = {
        "protected": [root.path for root in zones.protected],
        "confirm": [root.path for root in zones.confirm],
    }
    run.emit(paths | settings, lines())
