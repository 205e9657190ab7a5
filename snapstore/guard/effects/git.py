"""The git commands that discard files or changes. Their scope comes from read-only questions to git."""

import codecs
import os
import subprocess
import time
from dataclasses import replace

from . import paths
from .call import Call, Output, program
from .file_tools import copy_or_move
from .model import Unknown, concat, known

# A question must neither start a program that the repository names nor touch the index.
_SETTINGS = ["core.fsmonitor=false", f"core.hooksPath={os.devnull}", "diff.autoRefreshIndex=false"]
_DIFF = [
    "diff",
    "--name-status",
    "-z",
    "--no-renames",
    "--no-relative",
    "--no-ext-diff",
    "--ignore-submodules",
]
_BRING_CHANGES = ("apply", "am", "pull", "merge", "rebase", "cherry-pick", "revert")
_INHERITED = ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class _NoAnswer(Exception):
    pass


def _ask(call: Call, *question: str, settings: list[str] | None = None) -> str:
    given = {name: call.scope.env[name] for name in _INHERITED if name in call.scope.env}
    if not known(call.scope.cwd, *question, *given.values()) or not call.findings.may_look():
        raise _NoAnswer
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {**given, "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
    flags = [word for setting in _SETTINGS + (settings or []) for word in ("-c", setting)]
    try:
        answer = subprocess.run(
            ["git", "-C", call.scope.cwd, *flags, *question],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=call.findings.deadline - time.monotonic(),
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise _NoAnswer from error
    return os.fsdecode(answer.stdout)


def _discard(call: Call, revision: list[str], pathspecs: list[str]) -> None:
    """Files that differ from `revision` (or the index) are overwritten, or deleted if it lacks them."""
    top = _ask(call, "rev-parse", "--show-toplevel").rstrip("\n")
    keys = _ask(call, "config", "--list", "--name-only").splitlines()
    no_filters = [f"{key}=" for key in keys if key.startswith("filter.")]
    fields = _ask(call, *_DIFF, "--end-of-options", *revision, "--", *pathspecs, settings=no_filters).split(
        "\0"
    )
    for status, name in zip(fields[::2], fields[1::2], strict=False):
        call.findings.add("delete" if status == "A" else "write", name, top, call.name, replaces=True)


def _clean(call: Call) -> None:
    options, pathspecs = call.options("e exclude")
    if options.has("n dry-run h help"):
        return
    if not known(*call.args):
        raise _NoAnswer
    # Rebuilt from the parsed options, so that no word of the command can cancel the dry run.
    flags = [f"-{letter}" for letter in "dxX" if letter in options]
    flags += [f"--exclude={pattern}" for pattern in options.all("e exclude")]
    flags += ["-f" for word in call.args if word[:1] == "-" for _ in range(word.count("f"))]
    for line in _ask(call, "clean", "--dry-run", *flags, "--", *pathspecs).splitlines():
        if line.startswith("Would remove "):
            name = line.removeprefix("Would remove ")
            if name[0] == '"':
                name = os.fsdecode(codecs.decode(os.fsencode(name[1:-1]), "unicode_escape").encode("latin-1"))
            call.add("delete", [name], name.endswith("/"))


def _checkout(call: Call) -> None:
    options, operands = call.options("b B c C s source orphan")
    if call.name == "git restore":
        if options.has("W worktree") or not options.has("S staged h help"):
            _discard(call, options.all("s source") or ["HEAD"] * options.has("S staged"), operands)
        return
    if "--" in call.args:
        pathspecs = call.args[call.args.index("--") + 1 :]
    else:
        pathspecs = [word for word in operands if os.path.lexists(call.path(word)) or "*" in word]
    revision = [word for word in operands if word not in pathspecs][:1]
    if pathspecs and call.name == "git checkout":
        _discard(call, revision, pathspecs)
    elif options.has("f force discard-changes"):
        _discard(call, revision or ["HEAD"], [])


def _subcommand(call: Call, verb: str) -> Output:
    options, operands = call.options()
    if verb == "clean":
        _clean(call)
    elif verb == "reset" and options.has("hard"):
        _discard(call, operands[:1] or ["HEAD"], [])
    elif verb in ("checkout", "restore", "switch"):
        _checkout(call)
    elif verb == "rm" and not options.has("cached n dry-run h help"):
        call.add("delete", _ask(call, "ls-files", "-z", "--", *operands).split("\0"))
    elif verb == "mv" and not options.has("n dry-run"):
        copy_or_move(call)
    elif verb in _BRING_CHANGES or (verb == "stash" and operands[:1] in (["pop"], ["apply"])):
        if verb != "apply" or options.has("apply") or not options.has("check stat numstat summary cached"):
            call.write_into(call.options("directory")[0].last("directory", "."))
    elif verb == "worktree" and operands[:1] == ["remove"]:
        call.add("delete", operands[1:], True)
    elif verb == "submodule" and operands[:1] == ["foreach"]:
        command = concat(call.args[call.args.index(operands[1]) :] if operands[1:] else [], " ")
        replace(call, scope=call.scope._replace(cwd=Unknown("each submodule"))).interpret("bash", command)
    elif verb == "submodule" and operands[:1] == ["deinit"] and options.has("f force"):
        raise _NoAnswer
    elif verb == "rev-parse" and call.args == ["--show-toplevel"]:
        return _ask(call, verb, *call.args).splitlines()
    elif verb == "ls-files" and set(options) <= {"z", "o", "i", "others", "ignored", "exclude-standard"}:
        return [name for name in _ask(call, verb, "-z", *call.args).split("\0") if name]
    return None


@program("git")
def _git(call: Call) -> Output:
    options, words = call.options("C c git-dir work-tree namespace", stop=True)
    if not words:
        return None
    scope = call.scope
    for folder in options.all("C"):
        scope = scope._replace(cwd=paths.absolute(folder, scope.cwd))
    for option, variable in (("git-dir", "GIT_DIR"), ("work-tree", "GIT_WORK_TREE")):
        scope = scope.export(variable, options.last(option)) if option in options else scope
    try:
        return _subcommand(replace(call, name=f"git {words[0]}", args=words[1:], scope=scope), words[0])
    except _NoAnswer:
        if words[0] not in ("rev-parse", "ls-files"):
            call.findings.give_up(f"git {words[0]} would discard files, and git cannot say which in advance.")
        return None
