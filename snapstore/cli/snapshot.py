import click

from snapstore.cli.shell import Run, command


@command(scoped=True)
@click.argument("label", default="")
def snapshot(run: Run, label: str) -> None:
    """Save the home: manifests, layers, plugin code and packages.

    \b
    Examples:
      snapstore snapshot before-upgrade
      snapstore snapshot --no-packages --exclude '*.log'
    """
    saved = run.snapstore.snapshot(label)
    verdict = saved.state if saved.passed else "it has errors, which `snapstore check` shows"
    run.emit(saved, [f"Saved {saved.id} {saved.label}".rstrip() + f" ({verdict})"])
