import os
from collections.abc import Iterator

import click

from snapstore.check.findings import Report
from snapstore.cli.shell import FORMATS, Run, command, profile_option, split_commas
from snapstore.report.lines import Line
from snapstore.report.text import report_lines


def next_steps(run: Run, report: Report) -> Iterator[Line]:
    """What a user whose home is broken can do now."""
    if report.ok:
        return
    if any(error.fixable for error in report.errors):
        yield "next: `snapstore fix` applies the repairs that are certain"
    if os.path.isdir(run.snapstore.store_folder):
        yield "next: `snapstore rollback` returns to the last good snapshot, if there is one"
    if not all(error.fixable for error in report.errors):
        yield (
            "next: `snapstore edit` opens the profile's layer; `snapstore start --safe` starts without "
            "plugins"
        )


@command(formats=(*FORMATS, "sarif", "github"))
@click.argument("path", required=False, type=click.Path())
@profile_option
@click.option("--boot", is_flag=True, help="Also start the host on a scratch copy.")
@click.option("--staged", is_flag=True, help="Judge what git would commit.")
@click.option("--select", multiple=True, metavar="A,B", help="Only these validators or rules.")
@click.option("--ignore", multiple=True, metavar="A,B", help="Not these; narrow one as RULE@PATH:LINE.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option(
    "--patch", "patches", multiple=True, type=click.Path(), help="Add a layer, as `dsh --patch` does."
)
def check(
    run: Run,
    path: str | None,
    profile: str | None,
    boot: bool,
    staged: bool,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool,
    patches: tuple[str, ...],
) -> int:
    """Say whether DSH will start, and what is wrong if not.

    PATH is a home, a profile or a plugin's own folder.

    \b
    Examples:
      snapstore check --boot
      snapstore check --dsh ~/new-dsh/bin/dsh    # will this home survive the upgrade?
      snapstore check ./my-plugin --strict --format github
    """
    chosen, ignored = split_commas(select), split_commas(ignore)
    report = run.snapstore.check(
        path, profile=profile, select=chosen, ignore=ignored, patches=patches, boot=boot, staged=staged
    )
    passed = report.ok and not (strict and report.findings)
    if run.format == "github":
        from snapstore.report.annotations import github_lines

        run.say(github_lines(report))
    elif run.format == "sarif":
        from snapstore.operations.explain import explanations
        from snapstore.report.annotations import sarif

        run.json = True
        run.emit(sarif(report, explanations()), ())
    elif run.json:
        run.emit(report.to_json() | {"ok": passed}, ())
    else:
        run.say(report_lines(report))
        if report.ok and not passed:
            run.say([("FAILED: --strict allows no warning", "red")])
        if report.root == run.snapstore.home and not staged:
            run.say(next_steps(run, report))
    return int(not passed)
