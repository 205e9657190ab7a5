import textwrap

import click

from snapstore.cli.shell import Run, command


@command()
@click.argument("rule", required=False)
def explain(run: Run, rule: str | None) -> None:
    """Say what a rule means, and how to mend it.

    RULE may be a whole validator; without it, every rule is explained.

    \b
    Example:
      snapstore explain duplicate-ids/row
    """
    from snapstore.operations.explain import explanations

    rules = explanations(rule)
    wrapped = {
        name: textwrap.wrap(text, 78, initial_indent="  ", subsequent_indent="  ")
        for name, text in rules.items()
    }
    run.emit({"rules": rules}, (line for name, lines in wrapped.items() for line in (name, *lines)))
