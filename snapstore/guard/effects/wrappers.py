"""Programs that run another command, or code."""

import base64
import re
import shlex

from . import paths
from .call import Call, Output, program
from .model import Language, Unknown, concat, derived, known

# The options that take a value, and the number of operands before the command.
_PREFIXES = {
    "sudo": ("u g h p C D R T U user group chdir", 0),
    "doas": ("u C", 0),
    "env": ("u C S unset chdir split-string", 0),
    "nice": ("n adjustment", 0),
    "ionice": ("c n", 0),
    "time": ("f o format output", 0),
    "stdbuf": ("i o e", 0),
    "timeout": ("s k signal kill-after", 1),
    "flock": ("w E timeout", 1),
    "npx": ("p c package call", 0),
    "watch": ("n interval", 0),
    "strace": ("e o p s", 0),
    "uvx": ("p python from with", 0),
    "exec": ("a", 0),
    **dict.fromkeys(
        ["nohup", "setsid", "busybox", "bunx", "pnpx", "shx", "cross-env", "call", "wsl"], ("", 0)
    ),
}


def launch(call: Call, argv: list[str], folder: str = "") -> Output:
    scope = call.scope._replace(cwd=call.path(folder)) if folder else call.scope
    while argv and (setting := re.fullmatch(r"(\w+)=(.*)", argv[0], re.DOTALL)):
        scope, argv = scope.export(setting[1], derived(setting[2], argv[0])), argv[1:]
    return call.run(argv, scope) if argv else None


@program(" ".join(_PREFIXES))
def _prefix(call: Call) -> Output:
    valued, skipped = _PREFIXES[call.name]
    options, argv = call.options(valued, stop=True)
    if call.name == "npx" and options.has("c call"):
        return call.interpret("bash", options.last("c call"))
    if call.name == "watch":
        return call.interpret("bash", concat(argv, " "))
    if call.name != "env":
        return launch(call, argv[skipped:], options.last("D chdir"))
    kept = {} if options.has("i ignore-environment") else call.scope.env
    call.scope = call.scope._replace(env={k: v for k, v in kept.items() if k not in options.all("u unset")})
    return launch(call, _split(options.last("S split-string")) + argv, options.last("C chdir"))


def _split(line: str) -> list[str]:
    try:
        return shlex.split(paths.slashed(line)) if known(line) else [line]
    except ValueError:
        return [Unknown(line)]


@program("xargs")
def _xargs(call: Call) -> None:
    options, argv = call.options("I n P L s d E a max-args max-procs delimiter arg-file", stop=True)
    lines, call.stdin = call.stdin, []
    if options.has("a arg-file") or options.last("d delimiter", "\n") not in ("\n", "\\n"):
        lines = [Unknown("the input of xargs")]
    if options.has("I i replace"):
        for line in filter(None, lines):
            call.run(substitute(argv, options.last("I replace") or "{}", line))
        return
    items = lines if options.has("0 null d delimiter") else [word for line in lines for word in _split(line)]
    size = int(count) if re.fullmatch("[1-9][0-9]{0,8}", count := options.last("n max-args")) else len(items)
    for start in range(0, len(items), size) if items else [0]:
        call.run((argv or ["echo"]) + items[start : start + size])


@program("parallel")
def _parallel(call: Call) -> None:
    call.findings.unreadable(" ".join(["parallel", *call.args]), "parallel is not analysed")


@program("fd fdfind")
def _fd(call: Call) -> None:
    for index, word in enumerate(call.args, 1):
        if word in ("-x", "-X", "--exec", "--exec-batch"):
            match = Unknown(" ".join(["what fd finds for", *call.args[: index - 1]]))
            argv = [match if "{" in part else part for part in call.args[index:]]
            call.run(argv if match in argv else [*argv, match])
            return


@program("cmake")
def _cmake(call: Call) -> None:
    if call.args[:1] == ["-E"] and call.args[1:]:
        same = {"remove": ["rm"], "remove_directory": ["rm", "-r"], "rename": ["mv"], "copy": ["cp"]}
        call.run(same.get(call.args[1], call.args[1:2]) + call.args[2:])


def substitute(argv: list[str], mark: str, value: str) -> list[str]:
    return [derived(word.replace(mark, value), word, value) if mark in word else word for word in argv]


@program("ruby php")
def _unparsed_language(call: Call) -> None:
    inline = "e" if call.name == "ruby" else "r"
    options, operands = call.options(f"{inline} r I d", stop=True)
    code = options.all(inline) or (call.stdin if operands in ([], ["-"]) else [])
    call.findings.unreadable(" ".join(code), f"{call.name} is not analysed")


@program("sh bash zsh dash ksh ash su")
def _shell(call: Call) -> Output:
    if call.name == "su":
        return call.interpret("bash", call.options("c command")[0].last("c command"))
    options, operands = call.options("o O rcfile", stop=True)
    if options.has("n version"):
        return None
    if options.has("c"):
        return call.interpret("bash", concat(operands[:1]), operands[1:])
    if options.has("s") or operands in ([], ["-"]):
        return call.interpret("bash", concat(call.stdin, "\n"), [call.name, *operands])
    return None


@program("pwsh powershell")
def _powershell(call: Call) -> Output:
    words = iter(call.args)
    for word in words:
        option = word[1:].lower() if word[:1] in ("-", "/") else None
        if option is None:
            # Only Windows PowerShell takes a bare command; pwsh takes a file.
            return call.interpret("pwsh", concat([word, *words], " ")) if call.name != "pwsh" else None
        if option and "command".startswith(option):
            if (source := concat(words, " ")) != "-":
                return call.interpret("pwsh", source)
        elif option and (option == "ec" or "encodedcommand".startswith(option)):
            try:
                source = base64.b64decode(next(words, ""), validate=True).decode("utf-16-le")
            except ValueError:
                call.findings.give_up(f"{call.name} is given an encoded command that cannot be read.")
                return None
            return call.interpret("pwsh", source)
        elif option and "file".startswith(option):
            return None
        elif option.startswith(("wd", "wo")):
            call.scope = call.scope._replace(cwd=call.path(paths.from_windows(next(words, ""))))
        elif option.startswith(("ex", "ep", "w", "o", "inp")):
            next(words, "")
    return call.interpret("pwsh", concat(call.stdin, "\n"))


@program("cmd")
def _cmd(call: Call) -> Output:
    for index, word in enumerate(call.args, 1):
        if word.lower() in ("/c", "/k", "//c"):
            words = call.args[index:]
            quoted = [concat(['"', w, '"']) if " " in w and len(words) > 1 else w for w in words]
            return call.interpret("cmd", concat(quoted, " "))
    return call.interpret("cmd", concat(call.stdin, "\n"))


@program("python py pypy node nodejs deno tsx ts-node")
def interpreter(call: Call) -> Output:
    language: Language = "python" if call.name.startswith("py") else "javascript"
    inline = "c" if language == "python" else "e p eval print"
    if call.args[:1] in (["eval"], ["-pe"]):
        call.args = ["-e", *call.args[1:]]
    if "-m" in call.args and all(word[:1] == "-" for word in call.args[: call.args.index("-m")]):
        return call.run(call.args[call.args.index("-m") + 1 :])
    options, operands = call.options(f"{inline} m W X r require import input-type", stop=True)
    if options.has("m"):
        return call.run([options.last("m"), *operands])
    if options.has(inline) or operands[:1] in ([], ["-"]):
        code = options.last(inline) if options.has(inline) else concat(call.stdin, "\n")
        if language == "javascript":
            argv = [Unknown(call.name), *(operands if call.name.startswith("node") else [Unknown("argv")])]
        elif options.has(inline):
            # Python's own options end with the code.
            argv = [
                "-c",
                *(call.args[call.args.index(code) + 1 :] if code in call.args else [Unknown("argv")]),
            ]
        else:
            argv = operands
        call.interpret(language, code, argv)
    call.is_wrapper = False
    return None
