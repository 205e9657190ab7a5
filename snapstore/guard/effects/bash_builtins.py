"""The builtins that change the state of bash."""

import re

from .model import Scope, Unknown, concat, derived, known

NAMES = {"exit", "return", "break", "continue", "true", ":", "false", "source", ".", "set", "shopt", "shift"}
NAMES |= {"unset", "read", "mapfile", "readarray", "getopts", "let"}


def assign(scope: Scope, name: str, values: list[str], export: bool = False) -> Scope:
    scope = scope.assign(name, values)
    return scope.export(name, concat(values[:1])) if export or name in scope.env else scope


def forget(scope: Scope, code: str) -> Scope:
    """Make unknown every variable that `code` names."""
    for name in set(re.findall(r"[A-Za-z_]\w*", code)[:50]):
        scope = assign(scope, name, [Unknown(f"${name}")])
    return scope


def run(name: str, args: list[str], scope: Scope, stdin: list[str]) -> Scope:
    operands = [word for word in args if word[:1] not in ("-", "+")]
    scope = scope._replace(ok={"true": True, ":": True, "false": False}.get(name))
    if name in ("exit", "return", "break", "continue"):
        return scope._replace(jump=name)
    if name in ("source", "."):
        return scope._replace(sourced=True)
    if name == "shopt":
        others = [option for option in scope.variables.get("shopt", []) if option not in operands]
        return scope.assign("shopt", others + operands * ("-s" in args))
    if name == "shift":
        return scope.assign("@", [Unknown("$@")] if args else scope.variables.get("@", [])[1:])
    if name == "set" and args:
        if "--" in args or args[0] in operands:
            return scope.assign("@", args[args.index("--") + 1 :] if "--" in args else args)
        if re.match(r"[-+]\w*e", args[0]):
            return scope.assign("set -e", ["on"] * (args[0][0] == "-"))
    if name == "unset":
        for variable in operands:
            scope = scope.assign(variable, [])._replace(
                env={k: v for k, v in scope.env.items() if k != variable}
            )
    if name == "read" and len(names := [word for word in operands if word]) == 1 and "-a" not in args:
        line = concat(stdin[:1])
        return assign(
            scope, names[0], [derived(line.strip(), line) if known(line) else Unknown(f"${names[0]}")]
        )
    return (
        forget(scope, " ".join(operands))
        if name in ("read", "mapfile", "readarray", "getopts", "let")
        else scope
    )
