"""The POSIX and cmd programs that act on the files that they are given."""

import os
import re

from . import paths
from .call import Call, program
from .flow import change_directory
from .model import Unknown, concat, derived, known

_WRITERS = {"tee": "", "touch": "d t r date reference", "truncate": "s r size reference", "sponge": ""}
_OUTPUT_OPTIONS = {"curl": "o output", "wget": "O output-document", "sort": "o output"}


@program("cd chdir pushd popd")
def _cd(call: Call) -> None:
    scope, stack = call.scope, call.scope.variables.get("DIRSTACK", [])
    target = next(iter(call.options()[1]), scope.home)
    if call.name == "popd":
        target, scope = [scope.cwd, *stack][-1], scope.assign("DIRSTACK", stack[:-1])
    elif call.name == "pushd":
        scope = scope.assign("DIRSTACK", [*stack, scope.cwd])
    if target == "-":
        target = concat(scope.variables.get("OLDPWD", [Unknown("$OLDPWD")]))
    outcomes = change_directory(scope, target, call.findings)
    call.outcomes = [after if after.ok else call.scope._replace(ok=False) for after in outcomes]


@program("rm unlink rimraf")
def _rm(call: Call) -> None:
    options, files = call.options()
    if call.name == "rimraf":
        files = [f for word in files for f in paths.glob(word, call.scope.cwd, call.findings, deep=True)]
    if not options.has("help version"):
        recursive = call.name == "rimraf" or options.has("r R") or any(o[:3] == "rec" for o in options)
        call.add("delete", files + [word for word in call.args if not known(word)], recursive)


@program("shred")
def _shred(call: Call) -> None:
    # Even without -u the content is lost for good, and it is the target of a link that is overwritten.
    options, files = call.options("n s iterations size random-source")
    for file in files:
        call.add("format" if file.startswith("/dev/") else "delete", [paths.real(file, call.scope.cwd)])
    call.add("delete", files if options.has("u remove") else [])


@program("rmdir")
def _rmdir(call: Call) -> None:
    options, folders = call.options()
    if "/s" in map(str.lower, folders):
        _del(call)
        return
    for folder in folders:
        call.add("delete", [folder])
        while options.has("p parents") and (folder := os.path.dirname(folder.rstrip("/"))).strip("./"):
            call.add("delete", [folder])


@program("del erase rd")
def _del(call: Call) -> None:
    switches = [word for word in call.args if re.fullmatch(r"(/([sqfp]|a(:?[-rhsail]+)?))+", word.lower())]
    deep = "/s" in "".join(switches).lower()
    for word in (paths.from_windows(word) for word in call.args if word not in switches):
        path = call.path(word)
        if call.name in ("rd", "rmdir") or not known(path) or paths.foreign(path):
            call.add("delete", [word], deep)
            continue
        # del takes files only: those in a folder that it is given, and with /s those of that name below.
        folder, pattern = (path, "*") if os.path.isdir(path) else os.path.split(path)
        pattern = pattern.replace("[", "[[]").replace("*.*", "*")
        below = (paths.walk if deep else paths.names)(folder, call.findings)
        files = [
            os.path.join(folder, f) for f in below if paths.matches(paths.basename(f), pattern, fold=True)
        ]
        files = files or ([] if paths.WILDCARD.search(pattern) else [path])
        call.add("delete", [file for file in files if not os.path.isdir(file)])


def transfer(call: Call, sources: list[str], target: str, move: bool, into: bool | None = None) -> None:
    """Copy or move. `into` says whether `target` is the folder that receives the sources."""
    if move and target == "/dev/null":
        call.add("delete", sources, True)
        return
    if into is None:
        folder = paths.real(target, call.scope.cwd)
        into = len(sources) > 1 or os.path.isdir(folder) or folder in call.findings.new_folders
    for source in sources:
        destination = paths.join(target, paths.basename(source)) if into else target
        is_tree = os.path.isdir(call.path(source))
        call.add("move", [source] if move else [], is_tree)
        # A rename replaces a link, where a copy writes through it.
        call.findings.add("write", destination, call.scope.cwd, call.name, is_tree, replaces=move)


@program("cp mv install ln")
def copy_or_move(call: Call) -> None:
    options, files = call.options("t S target-directory suffix" + " m o g" * (call.name == "install"))
    if call.name == "install" and options.has("d"):
        call.add("write", files)
        return
    files += options.all("t target-directory")
    into = False if options.has("T no-target-directory") else options.has("t target-directory") or None
    if call.name == "ln" and len(files) == 2 and (options.has("n") or not os.path.isdir(call.path(files[1]))):
        call.findings.add("write", files[1], call.scope.cwd, call.name, replaces=True)
    elif files:
        transfer(call, files[:-1], files[-1], call.name.endswith("mv"), into)


@program("copy move ren rename")
def _cmd_copy(call: Call) -> None:
    files = [paths.from_windows(word) for word in call.args if not re.fullmatch(r"/-?\w", word)]
    if len(files) == 2:
        target = paths.join(paths.dirname(files[0]), files[1]) if call.name[0] == "r" else files[1]
        sources = paths.glob(files[0], call.scope.cwd, call.findings, hidden=True, fold=True)
        transfer(call, sources, target, call.name != "copy")


@program("mkdir md")
def _mkdir(call: Call) -> None:
    folders = call.options("m mode")[1]
    call.findings.new_folders.update(paths.real(folder, call.scope.cwd) for folder in folders)
    call.add("write", [folder for folder in folders if not os.path.isdir(call.path(folder))])


@program(" ".join(_WRITERS))
def _write(call: Call) -> None:
    call.add("write", call.options(_WRITERS[call.name])[1])


@program(" ".join(_OUTPUT_OPTIONS))
def _write_output(call: Call) -> None:
    names = _OUTPUT_OPTIONS[call.name]
    call.add("write", [file for file in call.options(f"{names} X H")[0].all(names) if file != "-"])


@program("chmod chown chgrp")
def _chmod(call: Call) -> None:
    options, operands = call.options("reference")
    mode_is_option = options.has("r w x reference")
    call.add("write", operands if mode_is_option else operands[1:], options.has("R recursive"))


@program("sed gsed perl")
def _edit_in_place(call: Call) -> None:
    scripts = "e E" if call.name == "perl" else "e f expression file"
    # The backup suffix is glued to -i, except on BSD, where an empty one follows it.
    suffixes = [
        m[2] for word in call.args if (m := re.fullmatch(r"(-[nrEszulpa0-9]*i|--in-place=?)(.*)", word))
    ]
    call.args = [word for word in call.args if word and not re.match(r"-[nrEszulpa0-9]*i", word)]
    options, files = call.options(scripts)
    for file in (files if options.has(scripts) else files[1:]) if suffixes else []:
        call.add("write", [file, concat([file, suffixes[-1]])])
    if call.name == "perl":
        call.findings.unreadable(" ".join(options.all(scripts)), "Perl is not analysed")


@program("dd")
def _dd(call: Call) -> None:
    for target in (derived(word[3:], word) for word in call.args if word.startswith("of=")):
        call.add("format" if target.startswith("/dev/") and target[5:9] != "shm/" else "write", [target])


@program(
    "mkfs mke2fs mkswap wipefs blkdiscard format diskpart diskutil format-volume clear-disk remove-partition"
)
def _format(call: Call) -> None:
    words = [word.lower() for word in call.args]
    if {"--help", "/?", "-whatif"} & {*words} or (
        call.name == "wipefs" and not call.options()[0].has("a all o")
    ):
        return
    if call.name == "diskutil" and not re.search("erase|partitiondisk|zerodisk|reformat", "".join(words[:2])):
        return
    disks = [word for word in call.args if re.match(r"/dev/|[A-Za-z]:", word)]
    if call.name == "format-volume":
        disks += [f"{word}:\\" for word in call.args if re.fullmatch("[A-Za-z]", word)]
    elif call.name.startswith("mk"):
        disks = disks or call.args[-1:]
    call.add("format", disks or [Unknown("a disk")], True)
