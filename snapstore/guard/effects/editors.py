"""Programs that rewrite files in place."""

import re

from snapstore.folders import inside

from . import paths
from .call import Call, program
from .model import concat, known

# The switch that makes each write, its options that take a value, and its operands that are no files.
_EDITORS = {
    "yq": ("i inplace in-place", "o p I", 1),
    "prettier": ("w write", "config parser ignore-path", 0),
    "dos2unix": ("", "", 0),
    "unix2dos": ("", "", 0),
}
_PATTERN = r"(?:\\.|[^/\\])*/"
# Perl's matches, and its substitutions unless they run code.
_PERL_TEXT = re.compile(rf"\bs/{_PATTERN}{_PATTERN}(?!\w*e)|(?:\bif|\bunless|[=!]~)\s*m?/{_PATTERN}")


def _edit(call: Call, files: list[str]) -> None:
    call.add("write", files)
    home = call.scope.dsh_home
    # As in `grep -rl old ~/.dsh | xargs sed -i`: the files are unknown, but not where they are sought.
    for source in (file for file in files if not known(file)):
        if re.search(rf"DSH_HOME|{re.escape(paths.basename(home))}(?![\w.-])", source):
            call.write_into(home)
        elif inside(call.scope.cwd, home):
            call.write_into(".")


@program("sed gsed perl")
def _sed(call: Call) -> None:
    scripts = "e E" if call.name == "perl" else "e f expression file"
    # The backup suffix is glued to -i, except on BSD, where an empty one follows it.
    suffixes = [
        m[2] for word in call.args if (m := re.fullmatch(r"(-[nrEszulpa0-9]*i|--in-place=?)(.*)", word))
    ]
    call.args = [word for word in call.args if word and not re.match(r"-[nrEszulpa0-9]*i|-M", word)]
    options, files = call.options(scripts)
    for file in (files if options.has(scripts) else files[1:]) if suffixes else []:
        _edit(call, [file, concat([file, suffixes[-1]])])
    if call.name == "perl":
        call.findings.unreadable(_PERL_TEXT.sub("", " ".join(options.all(scripts))), "Perl is not analysed")


@program("awk gawk mawk")
def _awk(call: Call) -> None:
    options, operands = call.options("F v f i")
    script, files = ([], operands) if options.has("f") else (operands[:1], operands[1:])
    _edit(call, files if "inplace" in options.all("i") else [])
    for command in re.findall(r"\bsystem\s*\(.*", "".join(script)):
        call.findings.unreadable(command, "awk is not analysed")


@program("patch")
def _patch(call: Call) -> None:
    options, files = call.options("p i d o input directory output")
    if files and not options.has("dry-run"):
        _edit(call, options.all("o output") or files[:1])
    elif not options.has("dry-run"):
        call.write_into(options.last("d directory", "."))


@program(" ".join(_EDITORS))
def _editor(call: Call) -> None:
    switch, valued, skipped = _EDITORS[call.name]
    options, operands = call.options(valued)
    _edit(call, operands[skipped:] if not switch or options.has(switch) else [])
