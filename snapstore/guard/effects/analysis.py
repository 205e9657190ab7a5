"""The entry point."""

import os
from collections.abc import Mapping

from .findings import Findings
from .model import Analysis, Effect, Language, Scope, TooLarge, Unknown


def analyse(
    source: str, language: Language, cwd: str, env: Mapping[str, str], used: bool = False
) -> Analysis:
    """Say what `source` would delete or write if it were started in `cwd`.

    Where the command may go more than one way, the effects of every way are listed. A `used` shell has
    run commands before, which may have changed its folder and set variables.
    """
    scope = Scope(Unknown("$PWD") if used else os.path.abspath(cwd), env, sourced=used)
    # Most commands change nothing, so the first pass lists no folder and asks git nothing.
    findings = first = Findings(thorough=False)
    bound = _follow(source, language, scope, first)
    if first.postponed and (first.met_unknown or bound):
        could_harm = bound or first.unresolved or first.blind_actions
        bound = _follow(source, language, scope, findings := Findings(thorough=True))
        if bound and not could_harm:
            # Whatever the files turn out to be, they are only read.
            findings.effects |= first.effects
            findings.programs |= first.programs
            bound = ""
    if bound:
        findings.give_up(f"The command is too large to analyse: {bound}.")
    if findings.arrivals.were_missed:
        findings.unreadable(source, "it lists files that it first moves or links there")
    if "move" in findings.blind_actions and any(effect.action == "delete" for effect in findings.effects):
        findings.give_up("It moves files that are not known in advance, and may then delete them.")
    programs = [list(argv) for argv in findings.programs]
    doubtful = frozenset() if bound else _doubtful(source, language, scope, findings)
    return Analysis(list(findings.effects), list(findings.unresolved), programs, doubtful)


def _doubtful(source: str, language: Language, scope: Scope, findings: Findings) -> frozenset[Effect]:
    """The deletes that are gone if every filter that cannot be worked out lets nothing through."""
    deletes = frozenset(effect for effect in findings.effects if effect.action == "delete")
    if not (deletes and findings.guessed):
        return frozenset()
    bound = _follow(source, language, scope, sure := Findings(thorough=True, guesses=False))
    return frozenset() if bound else deletes.difference(sure.effects)


def _follow(source: str, language: Language, scope: Scope, findings: Findings) -> str:
    """Return the bound that was passed, if any."""
    try:
        findings.interpret(language, source, scope)
    except TooLarge as bound:
        return str(bound)
    except RecursionError:
        return "it is nested too deeply"
    return ""
