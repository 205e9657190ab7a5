import os
import re

import click

from snapstore import SnapstoreError
from snapstore.cli.shell import Run, command, reference_argument
from snapstore.report.snapshots import summary_line

_VARIABLE = "SNAPSTORE_PASSPHRASE"


def _passphrase(run: Run, twice: bool) -> str:
    """Never an option: other users can read a command line."""
    if given := os.environ.get(_VARIABLE):
        if re.search("[\ud800-\udfff]", given):
            raise SnapstoreError(f"{_VARIABLE} is not valid text in this system's encoding")
        return given
    if not run.can_ask:
        other_way = ", or pass --plain for an archive that shows its tokens to any reader" * twice
        raise SnapstoreError(f"there is no terminal to ask for a passphrase; set {_VARIABLE}{other_way}")
    return str(click.prompt("Passphrase", hide_input=True, confirmation_prompt=twice, err=True))


@command()
@reference_argument()
@click.argument("file", type=click.Path())
@click.option("--plain", is_flag=True, help="Do not encrypt it.")
def export(run: Run, reference: str, file: str, plain: bool) -> None:
    """Write a snapshot as a .tar.gz, encrypted with age.

    The passphrase comes from the terminal, or from $SNAPSTORE_PASSPHRASE.

    \b
    Example:
      snapstore export good home.tar.gz.age
      age -d home.tar.gz.age | tar xz          # unpack it without snapstore
    """
    from snapstore.operations.transfer import export as write_export

    id = write_export(run.snapstore, reference, file, None if plain else _passphrase(run, twice=True))
    run.emit({"id": id, "file": file, "encrypted": not plain}, [f"Exported {id} to {file}."])


@command("import")
@click.argument("source", metavar="[FILE|FOLDER]", required=False, type=click.Path(exists=True))
def import_command(run: Run, source: str | None) -> None:
    """Add an export, or dsh-safety's snapshots, to the store.

    The home stays as it is until you restore. With no argument, it looks in the home's .dsh-safety.
    """
    from snapstore.operations.dsh_safety import import_dsh_safety
    from snapstore.operations.transfer import import_archive

    if source and not os.path.isdir(source):
        result = import_archive(run.snapstore, source, lambda: _passphrase(run, twice=False))
    else:
        result = import_dsh_safety(run.snapstore, source or run.snapstore.home)
    id = result.snapshots[-1].id
    lines = [*map(summary_line, result.snapshots), *(f"note: {line}" for line in result.advice)]
    run.emit({"id": id} | result._asdict(), [*lines, f"next: `snapstore restore {id}` puts it in place"])
