"""What every command shares: the common options, and how results reach the terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, NoReturn

import click

from snapstore import Snapstore, SnapstoreError

if TYPE_CHECKING:
    from snapstore.report.lines import Line

FORMATS = ("text", "json")
_QUIET_SECONDS = 0.4


def _remember(context: click.Context, option: click.Parameter, value: Any) -> None:
    """`meta` is shared by a command and its groups, so an option may stand on either side of the name."""
    if value not in (None, (), False):
        earlier = context.meta.get(str(option.name), ()) if isinstance(value, tuple) else None
        context.meta[str(option.name)] = value if earlier is None else (*earlier, *value)


def common_options(formats: Sequence[str] = FORMATS, scoped: bool = False) -> list[click.Option]:
    def option(name: str, help: str, **more: Any) -> click.Option:
        return click.Option([name], help=help, expose_value=False, callback=_remember, **more)

    patterns = {"metavar": "A,B", "multiple": True, "hidden": not scoped}
    return [
        option("--exclude", "Leave these paths out of snapshots.", **patterns),
        option("--include", "Also hold these paths in snapshots.", **patterns),
        option("--no-packages", "Leave installed packages out.", is_flag=True, hidden=not scoped),
        option(
            "--keep-snapshots",
            "Retention (default 200).",
            type=click.IntRange(1),
            metavar="N",
            hidden=not scoped,
        ),
        option("--home", "The DSH home (default $DSH_HOME, or ~/.dsh).", type=click.Path(), metavar="DIR"),
        option(
            "--store", "The folder of this home's store ($SNAPSTORE_DIR).", type=click.Path(), metavar="DIR"
        ),
        option("--dsh", "The host's launcher ($SNAPSTORE_DSH; default: found).", type=click.Path()),
        option("--format", "How to print the result.", type=click.Choice(formats)),
    ]


def split_commas(values: Iterable[str]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def write_lines(lines: Iterable[Line], to_stderr: bool = False) -> None:
    from snapstore.report.masking import printable

    coloured = not os.environ.get("NO_COLOR") and (sys.stderr if to_stderr else sys.stdout).isatty()
    texts = []
    for line in lines:
        text, colour = (line, "") if isinstance(line, str) else line
        texts.append(click.style(printable(text), fg=colour) if colour and coloured else printable(text))
    if texts:
        click.echo("\n".join(texts), err=to_stderr)


class Run:
    """One invocation."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self.format: str = options.get("format", "text")
        self.json = self.format == "json"
        self._started, self._progress_width = time.monotonic(), 0

    @cached_property
    def snapstore(self) -> Snapstore:
        get = self.options.get
        return Snapstore(
            get("home"),
            store=get("store"),
            dsh=get("dsh"),
            exclude=split_commas(get("exclude", ())),
            include=split_commas(get("include", ())),
            packages=not get("no_packages"),
            keep_snapshots=get("keep_snapshots"),
            progress=self.progress,
            notify=lambda text: self.tell([f"note: {text}"]),
        )

    def progress(self, text: str) -> None:
        """Shown on a terminal only, and only once the work has taken a moment. Empty text clears it."""
        if (
            self._progress_width or (text and time.monotonic() - self._started > _QUIET_SECONDS)
        ) and sys.stderr.isatty():
            from snapstore.report.masking import printable

            text = printable(text)[:70]
            click.echo(f"\r{' ' * self._progress_width}\r{text}", nl=False, err=True)
            self._progress_width = len(text.encode())

    def tell(self, lines: Iterable[Line]) -> None:
        """For the user alone: to stderr."""
        self.progress("")
        write_lines(lines, to_stderr=True)

    def say(self, lines: Iterable[Line]) -> None:
        """Text that goes beside a result: to stderr when stdout is for JSON."""
        self.progress("")
        write_lines(lines, to_stderr=self.json)

    def emit(self, result: object, lines: Iterable[Line]) -> None:
        """The result as JSON, or else the lines."""
        if not self.json:
            return self.say(lines)
        from snapstore.report.json_form import to_json

        self.progress("")
        return click.echo(to_json(result))

    @property
    def can_ask(self) -> bool:
        return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())

    def confirm(self, question: str, default: bool = False) -> bool:
        """False without a terminal."""
        self.progress("")
        return self.can_ask and click.confirm(question, default=default, err=True)

    def fail(self, error: BaseException) -> NoReturn:
        from snapstore.report.masking import mask

        if isinstance(error, OSError):
            message = (
                f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
            )
        elif isinstance(error, SnapstoreError):
            message = str(error)
        else:
            message = f"snapstore failed unexpectedly ({type(error).__name__}: {error}); please report this"
        self.emit({"ok": False, "error": mask(message)}, ())
        self.tell([(f"error: {mask(message)}", "red")])
        sys.exit(error.exit_code if isinstance(error, SnapstoreError) else 2)


def command(
    name: str | None = None, formats: Sequence[str] = FORMATS, scoped: bool = False, **settings: Any
) -> Callable[[Callable[..., int | None]], click.Command]:
    """Make a command of `function(run, **arguments)`, which returns its exit code or None for 0."""

    def decorate(function: Callable[..., int | None]) -> click.Command:
        @wraps(function)
        def invoke(**arguments: Any) -> None:
            run = Run(click.get_current_context().meta)
            if run.format not in formats:
                raise click.UsageError(f"this command has no format {run.format}")
            try:
                code = function(run, **arguments)
            except click.ClickException, click.Abort, BrokenPipeError:
                raise
            except Exception as error:
                run.fail(error)
            finally:
                run.progress("")
            sys.exit(code or 0)

        made: click.Command = click.command(name, **settings)(invoke)
        made.params += common_options(formats, scoped)
        return made

    return decorate


def _complete_reference(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        snapshots = Run(context.meta).snapstore.snapshots()
    except SnapstoreError, OSError:
        snapshots = []
    labels = [each.label for each in snapshots if each.label.isprintable() and each.kind != "undo"]
    names = dict.fromkeys(["latest", "good", *(each.id for each in snapshots), *labels])
    return [name for name in names if name and name.startswith(start)]


def reference_argument(name: str = "reference", **settings: Any) -> Callable[[Any], Any]:
    metavar = settings.pop("metavar", "REF")
    return click.argument(name, metavar=metavar, shell_complete=_complete_reference, **settings)


profile_option = click.option("--profile", metavar="P", help="Only this profile.")
no_boot_option = click.option("--no-boot", is_flag=True, help="Do not start the host on a scratch copy.")
