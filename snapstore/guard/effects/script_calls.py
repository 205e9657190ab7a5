"""What the file and process functions of Python and Node do, by dotted name."""

import os
import re

from . import paths
from .findings import Findings
from .model import Action, Language, Scope, Unknown, concat, derived, known
from .programs import execute

_FS = r"(fs|fse|fs-extra|fsp|promises|Deno)\."
# The function, what it does to each of its first arguments, and whether it takes whole trees.
_EFFECTS: list[tuple[re.Pattern[str], list[Action | None], bool]] = [
    (
        re.compile(rf"(.*\.)?(rmtree|rimraf(Sync|\.sync)?|emptyDir(Sync)?|removeSync|{_FS}remove)"),
        ["delete"],
        True,
    ),
    (re.compile(r"os\.remove(dirs)?|(.*\.)?(rm|rmdir|unlink)(Sync)?"), ["delete"], False),
    (
        re.compile(rf"os\.(renames?|replace)|shutil\.move|Path\.(rename|replace)|{_FS}(rename|move)(Sync)?"),
        ["move", "write"],
        True,
    ),
    (re.compile(rf"shutil\.copy\w*|{_FS}(cp|copy|copyFile)(Sync)?"), [None, "write"], False),
    (re.compile(r"(os|Path)\.(truncate|chmod|touch|write_text|write_bytes)|Bun\.write"), ["write"], False),
    (
        re.compile(rf"(.*\.)?((write|append)(Text)?File|createWriteStream|{_FS}(truncate|chmod))(Sync)?"),
        ["write"],
        False,
    ),
]
_INTO_A_FOLDER = ("shutil.copy", "shutil.copy2", "shutil.move")
# Options that are spread, or held in a variable, may say so too.
_MAY_RECURSE = re.compile(r"recursive\b(?!\W*:\s*false)|\.\.\.\w|\brm(dir)?(Sync)?\(.*,\s*[\w.]+\s*\)$")
RUNS = re.compile(
    r"os\.(system|popen)|subprocess\.(run|call|check_\w+|Popen|get\w*output)"
    r"|child_process\.(exec|execFile|spawn)(Sync)?|(exec|execFile|spawn)Sync"
)
_SAME_PATH = re.compile(r"str|String|os\.fspath|list|sorted|Path\.(absolute|as_posix)|os\.path\.normpath")


def apply(name: str, args: list[list[str]], source: str, scope: Scope, findings: Findings) -> list[str]:
    """Record what the call does, and return its value. A method of a path has that path as first argument."""
    words = [concat(value) if len(value) == 1 else Unknown(source) for value in args]
    first = words[0] if words else Unknown(source)
    for pattern, actions, takes_trees in _EFFECTS:
        if pattern.fullmatch(name):
            recursive = takes_trees or (len(args) > 1 and _MAY_RECURSE.search(source) is not None)
            if name in _INTO_A_FOLDER and words[1:] and os.path.isdir(paths.real(words[1], scope.cwd)):
                words[1] = paths.join(words[1], paths.basename(first))
            for action, word in zip(actions, [first, *words[1:]], strict=False):
                if action:
                    path = Unknown(source) if "dir_fd" in source else word
                    findings.add(action, path, scope.cwd, name, recursive and action != "write")
            break
    if re.fullmatch(rf"(io\.|Path\.|{_FS})?open(Sync)?", name):
        keyword = re.search(r"""mode\s*=\s*['"](.*?)['"]""", source)
        if re.fullmatch(r"[rbt]*[wax+][bt+]*", keyword[1] if keyword else "".join(words[1:2])):
            findings.add("write", first, scope.cwd, name)
    elif RUNS.fullmatch(name) and args:
        if re.search(r"\b(cwd|workdir)\b", source):
            scope = scope._replace(cwd=Unknown("the folder of the child process"))
        if len(args[0]) > 1 or (re.search("execFile|spawn", name) and len(args) > 1 and " " not in first):
            execute(args[0] if len(args[0]) > 1 else args[0] + args[1], scope, [], findings)
        else:
            shell: Language = "cmd" if os.name == "nt" else "bash"
            line = first if known(first) else Unknown(f"{source} {first}")
            findings.interpret(shell, line, Scope(scope.cwd, scope.env))
    elif name in ("exec", "eval"):
        findings.unreadable(source, "code that is built while it runs is not analysed")
    return _value(name, args, words, scope, findings)


def _value(name: str, args: list[list[str]], words: list[str], scope: Scope, findings: Findings) -> list[str]:
    name = name.removeprefix("pathlib.")
    first = words[0] if words else "."
    if _SAME_PATH.fullmatch(name) and args:
        return args[0]
    if name in ("Path", "Path.joinpath", "os.path.join", "path.resolve"):
        return [paths.join(first, *words[1:])]
    if name == "path.join":
        return [derived(os.path.normpath("/".join(words)), *words)]
    if name in ("Path.home", "os.homedir", "Path.cwd", "os.getcwd", "process.cwd"):
        return [scope.home if "home" in name else scope.cwd]
    if name.endswith(".expanduser"):
        return [paths.expand_home(first, scope.home)]
    if name in ("os.path.abspath", "os.path.realpath", "Path.resolve"):
        return [paths.real(first, scope.cwd, follow="abs" not in name)]
    if name in ("os.getenv", "os.environ.get") and known(first):
        return [scope.env.get(first, [*words, Unknown(first)][1])]
    if name in ("glob.glob", "glob.iglob") and len(words) == 1:
        return paths.glob(first, scope.cwd, findings, deep=True)
    if name in ("Path.glob", "Path.rglob", "Path.iterdir"):
        pattern = paths.join(first, *["**"] * (name == "Path.rglob"), *(words[1:2] or ["*"]))
        return paths.glob(pattern, scope.cwd, findings, hidden=True, deep=True)
    if name in ("os.listdir", "fs.readdirSync") and len(words) < 2:
        return [
            paths.basename(path)
            for path in paths.glob(paths.join(first, "*"), scope.cwd, findings, hidden=True)
        ]
    return [Unknown(f"{name}(...)")]
