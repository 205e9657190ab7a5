"""Archivers, which unpack over what is there, and can delete what they have packed."""

from .call import Call, program


@program("tar bsdtar")
def _tar(call: Call) -> None:
    if call.args and call.args[0].isalpha():  # tar xzf
        call.args = ["-" + call.args[0], *call.args[1:]]
    options, files = call.options("f C T X file directory exclude files-from")
    call.scope = call.scope._replace(cwd=call.path(options.last("C directory", ".")))
    if options.has("x extract get") and not options.has("O to-stdout"):
        call.write_into(".")
    elif options.has("remove-files") and options.has("T files-from"):
        call.findings.give_up("tar would delete the files on a list that is not known in advance.")
    elif options.has("remove-files"):
        call.add("delete", files, True)


@program("unzip")
def _unzip(call: Call) -> None:
    options = call.options("d P")[0]
    if not options.has("l t p c v Z"):
        call.write_into(options.last("d", "."))


@program("zip")
def _zip(call: Call) -> None:
    options, files = call.options("x i P")
    call.add("delete", files[1:] if options.has("m move") else [], options.has("r recurse-paths"))


@program("gzip bzip2 xz")
def _compress(call: Call) -> None:
    options, files = call.options("S T")
    if not options.has("c k t l stdout keep test list"):
        call.add("write", [file for file in files if file != "-"], options.has("r recursive"))
