import click
from click.shell_completion import get_completion_class

from snapstore.cli.shell import Run, command


@command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
def completion(run: Run, shell: str) -> None:
    """Print the script that completes commands and snapshot ids.

    \b
    Examples:
      eval "$(snapstore completion bash)"
      snapstore completion powershell | Out-String | Invoke-Expression
    """
    if not (writer := get_completion_class(shell)):
        raise click.UsageError(f"completion for {shell} needs a later version of click")
    script = writer(
        click.get_current_context().find_root().command, {}, "snapstore", "_SNAPSTORE_COMPLETE"
    ).source()
    run.emit({"script": script}, script.splitlines())
