"""The entry point."""

import os
from collections.abc import Mapping

from .findings import Findings
from .model import Analysis, Language, Scope, TooLarge, Unknown


def analyse(
    source: str, language: Language, cwd: str, env: Mapping[str, str], used: bool = False
) -> Analysis:
    """Say what `source` would delete or write if it were started in `cwd`.

    Where the command may go more than one way, the effects of every way are listed. A `used` shell has
    run commands before, which may have changed its folder and set variables.
    """
    scope = Scope(Unknown("$PWD") if used else os.path.abspath(cwd), env, sourced=used)
    # Most commands change nothing, so the first pass lists no folder and asks git nothing.
    for thorough in (False, True):
        findings = Findings(thorough)
        try:
            findings.interpret(language, source, scope)
        except TooLarge as bound:
            findings.give_up(f"The command is too large to analyse: {bound}.")
        except RecursionError:
            findings.give_up("The command is too large to analyse: it is nested too deeply.")
        if not (findings.postponed and findings.met_unknown):
            break
    programs = [list(argv) for argv in findings.programs]
    return Analysis(list(findings.effects), list(findings.unresolved), programs)
