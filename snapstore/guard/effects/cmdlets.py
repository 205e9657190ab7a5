"""PowerShell's commands for files and locations."""

import os
import re
from dataclasses import replace

from . import paths
from .call import PROGRAMS, Call, Options, Output, program
from .cmdlet_binding import bind
from .file_tools import transfer
from .model import Unknown, concat, known

_NOT_FILES = re.compile(r"(env|variable|function|alias|hkcu|hklm|cert|wsman):", re.IGNORECASE)


class Item(str):
    """A file object in a pipeline. Its text is its full path."""


def _path(call: Call, word: str) -> str:
    return call.path(paths.from_windows(paths.expand_home(word, call.scope.home))) if word else word


def _targets(call: Call, bound: Options, piped: bool = True) -> list[str]:
    found = [_path(call, word) for word in bound.all("literalpath")]
    for word in bound.all("path") if bound.has("path literalpath") or not piped else call.stdin:
        if isinstance(word, Item):
            found.append(word)
        elif word and not _NOT_FILES.match(word):
            pattern = paths.from_windows(paths.expand_home(word, call.scope.home))
            matches = paths.glob(pattern, call.scope.cwd, call.findings, hidden=bound.has("force"), fold=True)
            found += map(call.path, matches)
    return found


def _selected(path: str, bound: Options) -> bool:
    def fits(option: str) -> bool:
        return any(paths.matches(paths.basename(path), pattern, fold=True) for pattern in bound[option])

    if not known(path, *bound.all("filter include exclude")) or paths.foreign(path):
        return True
    wanted = all(fits(option) for option in ("filter", "include") if bound.get(option))
    return wanted and not ("exclude" in bound and fits("exclude"))


def _children(call: Call, folder: str, bound: Options) -> list[str]:
    if not known(folder) or not call.findings.may_look():
        return [Unknown(f"the items in {folder}")]
    if paths.foreign(folder):
        return [paths.join(folder, "*")]
    names = (paths.walk if bound.has("recurse depth") else paths.names)(folder, call.findings)
    depth = int(bound.last("depth")) if re.fullmatch("[0-9]{1,9}", bound.last("depth")) else 1000
    # A leading dot hides a file everywhere but on Windows.
    shows_all = bound.has("force hidden attributes") or os.name == "nt"
    visible = (name for name in names if shows_all or "/." not in f"/{name}")
    return [os.path.join(folder, name) for name in visible if name.count(os.sep) <= depth]


@program("remove-item")
def _remove_item(call: Call) -> None:
    bound, call.name = bind(call, "path"), "Remove-Item"
    splats = [word for word in call.args if not known(word) and word[:1] == "@"]
    if bound.has("whatif") and not splats:
        return
    targets = _targets(call, bound) + splats
    if bound.has("recurse") and bound.has("include filter"):
        targets += [child for target in targets for child in _children(call, target, bound)]
    call.add("delete", [target for target in targets if _selected(target, bound)], bound.has("recurse"))


@program("get-childitem get-item resolve-path convert-path")
def _list(call: Call) -> Output:
    bound = bind(call, "path filter")
    if not bound.all("path literalpath") and not call.stdin:
        bound["path"] = ["."]  # also when the path is $null
    found = targets = _targets(call, bound)
    if call.name == "get-childitem":
        patterns = [word for word in bound.all("path") if paths.WILDCARD.search(paths.basename(word))]
        if patterns and bound.has("recurse"):
            # The last part of such a path filters the whole tree.
            below = [
                (paths.basename(p), _children(call, _path(call, paths.dirname(p)), bound))
                for p in map(paths.from_windows, patterns)
            ]
            found = [
                c for p, cs in below for c in cs if not known(c) or paths.matches(paths.basename(c), p, True)
            ]
            found += [
                c
                for target in targets
                if target not in found
                for c in _children(call, target, bound) or [target]
            ]
        elif not patterns:
            found = [c for t in targets for c in ([t] if os.path.isfile(t) else _children(call, t, bound))]
    items = []
    for path in found:
        if not known(path):
            items.append(path)
        elif _selected(path, bound) and not bound.has("file" if os.path.isdir(path) else "directory"):
            is_item = call.name.startswith("get") and not bound.has("name")
            items.append(
                Item(os.path.normpath(path))
                if is_item
                else paths.basename(path)
                if bound.has("name")
                else path
            )
    return items


@program("set-content add-content clear-content out-file tee-object export-csv export-clixml new-item")
def _write(call: Call) -> None:
    bound = bind(call, "path value")
    if bound.has("name") and call.name == "new-item":
        bound["path"] = [paths.join(folder, bound.last("name")) for folder in bound.all("path") or ["."]]
    words = [word for word in bound.all("path") if not paths.WILDCARD.search(word)]
    targets = [_path(call, word) for word in words if not _NOT_FILES.match(word)]
    targets += _targets(call, bound, piped=call.name in ("set-content", "add-content", "clear-content"))
    if bound.last("itemtype").lower().startswith("d"):
        PROGRAMS["mkdir"](replace(call, name="New-Item", args=targets))
    elif not bound.has("whatif"):
        replace(call, name=call.name.title()).add("write", targets)


@program("invoke-webrequest invoke-restmethod expand-archive compress-archive")
def _write_output(call: Call) -> None:
    files = bind(call, "path destinationpath" if "archive" in call.name else "").all(
        "outfile destinationpath"
    )
    named = replace(call, name=call.name.title())
    named.add("write", [_path(call, file) for file in files])
    if call.name == "expand-archive" and files:
        named.write_into(_path(call, files[0]))


@program("copy-item move-item rename-item")
def _transfer(call: Call) -> None:
    second = "newname" if call.name == "rename-item" else "destination"
    bound = bind(call, second if call.stdin else f"path {second}")
    call.name = call.name.title()
    for source in [] if bound.has("whatif") else _targets(call, bound):
        target = bound.last(second, ".")
        target = paths.join(paths.dirname(source), target) if second == "newname" else _path(call, target)
        transfer(call, [source] if _selected(source, bound) else [], target, call.name != "Copy-Item")


@program("set-location push-location pop-location")
def _set_location(call: Call) -> None:
    words = bind(call, "path").all("path literalpath")
    name = {"push-location": "pushd", "pop-location": "popd"}.get(call.name, "cd")
    cd = replace(call, name=name, args=[word if word == "-" else _path(call, word) for word in words])
    PROGRAMS[name](cd)
    call.outcomes = cd.outcomes


@program("join-path split-path get-location write-output get-content sort-object")
def _value(call: Call) -> Output:
    bound = bind(call, "path childpath" if call.name == "join-path" else "path")
    words = bound.all("path literalpath")
    if call.name == "join-path":
        return [
            concat([word.rstrip("/\\") if known(word) else word, *bound.all("childpath")], "/")
            for word in words
        ] or None
    if call.name == "split-path":
        part = paths.basename if bound.has("leaf") else paths.dirname
        return [part(paths.from_windows(word)) for word in words] or None
    if call.name == "get-content":
        return PROGRAMS["cat"](replace(call, args=[_path(call, word) for word in words])) if words else None
    return {"get-location": [call.scope.cwd], "sort-object": call.stdin}.get(call.name, words)


@program("start-process")
def _start_process(call: Call) -> None:
    bound = bind(call, "path argumentlist")
    scope = call.scope._replace(cwd=_path(call, bound.last("workingdirectory", ".")))
    line = concat(bound.all("argumentlist"), " ")
    words = (
        [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
        if known(line)
        else bound.all("argumentlist")
    )
    call.run(bound.all("path")[:1] + words, scope)
