"""rsync and robocopy, which can delete whatever the source lacks."""

import os
import re

from . import paths
from .call import Call, program
from .model import Unknown, known

_REMOTE = re.compile(r"[^/\\]{2,}:")
_RSYNC_VALUES = (
    "e f T B rsh exclude include filter exclude-from include-from files-from chmod chown link-dest"
)


def _purge(call: Call, sources: list[str], target: str, spared: list[str]) -> None:
    findings, folder = call.findings, call.path(target)
    if paths.foreign(folder):
        call.add("delete", [folder], True)
    elif not known(folder, *map(call.path, sources)) or any(map(_REMOTE.match, sources)):
        call.add("delete", [Unknown(f"what the source lacks in {target}")])
    else:
        present = {name for source in sources for name in paths.names(call.path(source), findings)}
        for name in paths.names(folder, findings):
            child = os.path.join(folder, name)
            if any(known(pattern) and paths.matches(name, pattern) for pattern in spared):
                continue
            if name not in present:
                call.add("delete", [child], True)
            elif paths.is_folder(child):
                _purge(call, [os.path.join(source, name) for source in sources], child, spared)


@program("rsync")
def _rsync(call: Call) -> None:
    options, files = call.options(_RSYNC_VALUES)
    if len(files) < 2 or options.has("n dry-run list-only"):
        return
    *sources, target = files
    deletes = any(option == "del" or option.startswith("delete") for option in options)
    if options.has("remove-source-files"):
        call.add("delete", [source for source in sources if not _REMOTE.match(source)], True)
    if _REMOTE.match(target):
        call.add("delete", [Unknown(target)] if deletes else [])
        return
    # An include rule can override an exclusion, so exclusions count only when they stand alone.
    overridden = options.has("delete-excluded include include-from f filter")
    spared = [] if overridden else [pattern.rstrip("/") for pattern in options.all("exclude")]
    if options.has("delete-excluded"):
        call.add("delete", [Unknown(f"what is excluded in {target}")])
    for source in sources:
        contents_only = source.endswith(("/", "/.")) or source == "."
        is_file = os.path.isfile(call.path(source))
        renames = is_file and len(sources) == 1 and not os.path.isdir(call.path(target))
        destination = target if contents_only or renames else paths.join(target, paths.basename(source))
        call.add("write", [destination], not is_file)
        if deletes:
            _purge(call, [source], destination, spared)


@program("robocopy")
def _robocopy(call: Call) -> None:
    switches = {word.lower() for word in call.args}
    # Only these can be told from a POSIX path when they come before the folders.
    folders = [word for word in call.args if not re.fullmatch(r"(?i)/(\w|mir|purge|move?|\w+:\d+)", word)]
    if len(folders) < 2 or "/l" in switches:
        return
    source, target = map(paths.from_windows, folders[:2])
    call.add("write", [target], True)
    call.add("move", [source] if switches & {"/mov", "/move"} else [], True)
    if switches & {"/mir", "/purge"}:
        _purge(call, [source], target, [])
