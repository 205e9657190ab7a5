"""Package managers: they change a project's manifest, and run other programs."""

import re

from . import paths
from .call import Call, Output, program
from .wrappers import interpreter, launch

_VALUED = "p n C python with from project directory package extra group name prefix dir filter spec"
_CHANGES = re.compile(r"(un)?(install|link)|i|ci|add|remove|rm?|un|up(date|grade)?|prune|dedupe|patch-commit")
# pnpm, yarn and bun run an installed program by its bare name.
_DELETERS = ("rimraf", "del-cli", "shx")
_HOST = re.compile(r"@deepseek-ai/dsh(@.*)?|(?i:deepseek[-_.]harness[-_.]runtime[-_.]bin)([=<>~!@\[].*)?")
# A plain `pip install` leaves alone what is there.
_REPLACES = {"uninstall", "upgrade", "reinstall", "-U", "--upgrade", "--reinstall", "--force-reinstall"}


def _spare_host(call: Call) -> None:
    if any(map(_HOST.fullmatch, call.args)):
        call.findings.give_up(f"{call.name} would change the installation of DSH itself.")


def _run(call: Call, verbs: str) -> Output:
    before, words = call.options(_VALUED, stop=True)
    words = words[1:] if words[:1] == ["tool"] else words
    if not words or words[0] not in (*verbs.split(), *_DELETERS):
        return None
    call.args = words if words[0] in _DELETERS else words[1:]
    options, argv = call.options(_VALUED, stop=True)
    return launch(call, argv, options.last("directory", before.last("directory C dir")))


@program("pip")
def _pip(call: Call) -> None:
    is_pinned = "install" in call.args and any("==" in word for word in call.args)
    if (is_pinned or _REPLACES.intersection(call.args)) and "--dry-run" not in call.args:
        _spare_host(call)


@program("uv poetry pipenv pipx pdm hatch conda bundle")
def _runner(call: Call) -> Output:
    _pip(call)
    return _run(call, "exec" if call.name == "bundle" else "run")


@program("npm pnpm yarn bun")
def _node_manager(call: Call) -> Output:
    options, words = call.options(_VALUED)
    verb = words[0] if words else "install" * (call.name == "yarn")
    changes = _CHANGES.fullmatch(verb) or words[:2] in (["pkg", "set"], ["pkg", "delete"])
    if changes and not options.has("dry-run h help v version"):
        if not options.has("g global"):
            call.add("write", [paths.join(options.last("C dir prefix", "."), "package.json")])
        else:
            _spare_host(call)
    if call.name == "bun" and verb not in ("x", *_DELETERS):
        return interpreter(call)
    return _run(call, "exec dlx x")


@program("dsh")
def _dsh(call: Call) -> None:
    options, words = call.options("profile")
    if words[:1] == ["plugin"] and _CHANGES.fullmatch("".join(words[1:2])):
        profile = paths.join(call.scope.dsh_home, "profiles", options.last("profile", "web"))
        call.add("write", [paths.join(profile, "package.json")])
