"""The POSIX and cmd programs that act on the files that they are given."""

import os
import re

from . import paths
from .call import Call, program
from .flow import change_directory
from .model import Unknown, concat, derived, known

_WRITERS = {"tee": "", "touch": "d t r date reference", "truncate": "s r size reference", "sponge": ""}
_OUTPUT_OPTIONS = {
    "wget": "O output-document",
    **dict.fromkeys(["curl", "sort", "shuf", "iconv", "base64", "pandoc", "gpg"], "o output"),
}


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


@program("rm unlink rimraf del-cli")
def _rm(call: Call) -> None:
    options, files = call.options()
    if is_from_npm := call.name in ("rimraf", "del-cli"):
        files = [f for word in files for f in paths.glob(word, call.scope.cwd, call.findings, deep=True)]
    if not options.has("help version"):
        recursive = is_from_npm or options.has("r R") or any(o[:3] == "rec" for o in options)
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


def _arrive(call: Call, source: str, destination: str) -> None:
    call.findings.arrivals.add(*(paths.real(word, call.scope.cwd, False) for word in (source, destination)))


def _will_be_folder(call: Call, word: str) -> bool:
    path = paths.real(word, call.scope.cwd)
    return os.path.isdir(path) or path in call.findings.new_folders


def transfer(call: Call, sources: list[str], target: str, move: bool, into: bool | None = None) -> None:
    """Copy or move. `into` says whether `target` is the folder that receives the sources."""
    if move and target == "/dev/null":
        call.add("delete", sources, True)
        return
    if into is None:
        into = len(sources) > 1 or _will_be_folder(call, target)
    for source in sources:
        destination = paths.join(target, paths.basename(source)) if into else target
        is_tree = os.path.isdir(call.path(source))
        if into and not is_tree and (not known(source) or re.search(r"\*|/\.$", source)):
            call.write_into(target)
            call.findings.met_unknown = True
            if not move:
                continue
        if move:
            call.add("move", [source], is_tree)
            _arrive(call, source, destination)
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
    if call.name == "ln" and files:
        *sources, target = files if files[1:] else [*files, "."]
        into = into or (not options.has("n T") and _will_be_folder(call, target))
        for source in sources:
            link = paths.join(target, paths.basename(source)) if into else target
            call.findings.add("write", link, call.scope.cwd, call.name, replaces=True)
            _arrive(call, paths.join(paths.dirname(link), source) if options.has("s") else source, link)
    elif files:
        transfer(call, files[:-1], files[-1], call.name.endswith("mv"), into)


@program("copy xcopy move ren rename")
def _cmd_copy(call: Call) -> None:
    files = [paths.from_windows(word) for word in call.args if not re.fullmatch(r"/-?\w", word)]
    if len(files) == 2:
        target = paths.join(paths.dirname(files[0]), files[1]) if call.name[0] == "r" else files[1]
        sources = paths.glob(files[0], call.scope.cwd, call.findings, hidden=True, fold=True)
        transfer(call, sources, target, not call.name.endswith("copy"))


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
    if call.name == "format" and not disks and known(*call.args):
        return  # a project's own task of that name
    if call.name.startswith("mk") and not disks and call.args and known(*call.args):
        call.add("write", call.args[-1:])  # an image file
        return
    if call.name == "format-volume":
        disks += [f"{word}:\\" for word in call.args if re.fullmatch("[A-Za-z]", word)]
    elif call.name.startswith("mk"):
        disks = disks or call.args[-1:]
    call.add("format", disks or [Unknown("a disk")], True)
