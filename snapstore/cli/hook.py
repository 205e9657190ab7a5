import os

import click

from snapstore.cli.shell import Run, command, common_options

_repository = click.argument("repository", default=".", type=click.Path(exists=True, file_okay=False))


@command()
@_repository
def install(run: Run, repository: str) -> None:
    """Run `check --staged` before each commit. An existing hook keeps working."""
    from snapstore.operations.hook import install_hook

    dsh = run.options.get("dsh")
    path = install_hook(repository, os.path.abspath(dsh) if dsh and os.path.dirname(dsh) else dsh)
    run.emit({"hook": path, "installed": True}, [f"Installed the gate in {path}."])


@command()
@_repository
def uninstall(run: Run, repository: str) -> None:
    """Take the gate out of the hook."""
    from snapstore.operations.hook import uninstall_hook

    path = uninstall_hook(repository)
    run.emit(
        {"hook": path, "installed": False},
        [f"Removed the gate from {path}." if path else "The gate is not installed."],
    )


hook = click.Group(
    "hook",
    [install, uninstall],
    params=list(common_options()),
    help="Gate git commits of a home or a plugin.",
)
