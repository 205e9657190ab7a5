"""Simple commands in bash: their words, assignments and redirections."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial

from tree_sitter import Node

from . import bash_builtins
from .bash_heredocs import without_heredocs
from .bash_words import Words
from .findings import Findings
from .flow import Flow, Step
from .grammar import encode, parse, parts, text
from .model import Scope, Unknown, concat, known
from .programs import execute, printers

_SUBSTITUTIONS = ("command_substitution", "process_substitution", "arithmetic_expansion")
_VERBATIM = ("raw_string", "ansi_c_string", "comment", "heredoc_body", "heredoc_content")


def _parse(source: str) -> Node:
    """Bash drops a line continuation before it cuts words; the grammar takes it for a space."""
    root = parse("bash", data := encode(source))
    if "\\\n" not in source:
        return root

    def joined(escape: re.Match[bytes]) -> bytes:
        node = root.descendant_for_byte_range(escape.start(), escape.start() + 1)
        return escape[0] if escape[0] != b"\\\n" or (node and node.type in _VERBATIM) else b""

    return parse("bash", re.sub(rb"(?s)\\.", joined, data))


def _substitutions(node: Node) -> Iterator[Node]:
    if node.type in _SUBSTITUTIONS:
        yield node
    elif b"(" in (node.text or b""):
        for child in node.named_children:
            yield from _substitutions(child)


class Commands(Flow, ABC):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self.functions: dict[str, Node] = {}
        self.shadowed: list[set[str]] = []  # the local variables of each running function
        self._substituted: list[str] = []

    @abstractmethod
    def block(self, nodes: Sequence[Node], scope: Scope) -> list[Scope]: ...

    @abstractmethod
    def call_function(self, body: Node, args: list[str], scope: Scope) -> list[Scope]: ...

    def evaluate(self, source: str, scope: Scope) -> list[Scope]:
        if not known(source):
            self.findings.unreadable(source, "part of it is not known in advance")
            return [scope._replace(sourced=True)]
        # A final backslash, as in `C:\`, is a character and must not join the added newline.
        root = _parse(source + " " * source.endswith("\\"))
        if root.has_error and "<<" in source:
            respelt = _parse(without_heredocs(source))
            root = root if respelt.has_error else respelt
        if root.has_error:
            self.findings.unreadable(source, "it does not parse as bash")
        return self.block([root], scope)

    def _raw(self, node: Node, scope: Scope) -> str:
        """The node's text, with each substitution followed and replaced by a numbered mark."""
        source, raw, position = node.text or b"", b"", 0
        for inner in _substitutions(node):
            value: str = Unknown(text(inner))
            if inner.type == "arithmetic_expansion":
                self.fields(parts(inner), scope)
            else:
                lines = self.capture(scope, partial(self.block, parts(inner)))[1]
                if known(*lines) and not any(child.type == "file_redirect" for child in parts(inner)):
                    value = "\n".join(lines)
            start = inner.end_byte - node.start_byte - len((inner.text or b"").lstrip())
            raw += source[position:start] + b"\0%d\0" % len(self._substituted)
            self._substituted.append(value)
            position = inner.end_byte - node.start_byte
        return (raw + source[position:]).decode(errors="replace")

    def _words(self, scope: Scope) -> Words:
        def substitute(token: str) -> str:
            if token[0] == "\0":
                return self._substituted[int(token[1:-1])]
            if "\0" in token:
                return Unknown("a nested substitution")
            return concat(self.capture(scope, partial(self.evaluate, token[1:-1].removeprefix("(")))[1], "\n")

        return Words(scope, self.findings, substitute)

    def fields(self, nodes: Sequence[Node], scope: Scope) -> list[str]:
        raws: list[str] = []
        for index, node in enumerate(nodes):
            raw = self._raw(node, scope)
            if node.type == "process_substitution":
                raws.append("/dev/fd/63")
            elif index and node.start_byte == nodes[index - 1].end_byte:
                raws[-1] += raw
            else:
                raws.append(raw)
        words = self._words(scope)
        return [field for raw in raws for field in words.fields(raw)]

    def string(self, node: Node | None, scope: Scope, quoted: bool = False) -> str:
        return self._words(scope).string(self._raw(node, scope), quoted) if node else ""

    def assignment(self, node: Node, scope: Scope, export: bool = False) -> Scope:
        name, value = text(node.child_by_field_name("name")), node.child_by_field_name("value")
        is_array = value is not None and value.type == "array"
        values = self.fields(parts(value), scope) if is_array else [self.string(value, scope)]
        if any(child.type == "+=" for child in node.children):
            before = scope.variables.get(name, [scope.env[name]] if name in scope.env else [])
            values = before + values if is_array else [concat(before[:1] + values)]
        if "[" in name:
            name, values = name.partition("[")[0], [Unknown(name)]
        self.findings.spend(len(values))
        return bash_builtins.assign(scope, name, values, export)._replace(ok=None)

    def redirected(self, redirects: Sequence[Node], scope: Scope, step: Step) -> list[Scope]:
        stdin, diverted = None, False
        for node in _flatten(redirects):
            operator = next((child.type for child in node.children if not child.is_named), "")
            if node.type == "heredoc_redirect":
                by_type = {child.type: child for child in node.children}
                body, literal = (
                    by_type.get("heredoc_body"),
                    re.search(r"""['"\\]""", text(by_type.get("heredoc_start"))),
                )
                content = text(body) if literal else self.string(body, scope, quoted=True)
                stdin = content.splitlines() if known(content) else [content]
            elif node.type == "herestring_redirect":
                content = self.string(node.children[-1], scope)
                stdin = content.split("\n") if known(content) else [content]
            elif destination := _destination(node)[0]:
                if operator == "<" and destination[0].type == "process_substitution":
                    stdin = self.capture(scope, partial(self.block, parts(destination[0])))[1]
                    continue
                for file in self.fields(destination, scope):
                    if operator == "<":
                        stdin = printers.read_lines(file, scope.cwd, self.findings) or [
                            Unknown(f"the lines of {file}")
                        ]
                    elif ">" in operator and not (operator == ">&" and re.fullmatch(r"\d+-?|-", file)):
                        self.findings.add("write", file, scope.cwd, "redirection")
                        diverted |= text(node.child_by_field_name("descriptor")) in ("", "1")
        scopes, lines = self.capture(scope, step, stdin)
        self.output += [] if diverted else lines
        return scopes

    def command(self, node: Node, scope: Scope, outer: Sequence[Node]) -> list[Scope]:
        children = [child for child in node.children if child.type != "comment"]
        redirects = [*(child for child in children if child.type.endswith("_redirect")), *outer]
        settings = [child for child in children if child.type == "variable_assignment"]
        words = [child for child in children if child not in redirects and child not in settings]
        for subshell in [word for word in words if word.type == "subshell"]:  # time ( ... )
            self.block([subshell], scope)
            words.remove(subshell)
        # The grammar files the arguments that follow a redirection under it.
        for redirect in _flatten(redirects):
            words += _destination(redirect)[1] + redirect.children_by_field_name("argument")
        step = partial(self._dispatch, self.fields(words, scope), settings)
        return self.redirected(redirects, scope, step) if redirects else step(scope)

    def _dispatch(self, argv: list[str], settings: list[Node], scope: Scope) -> list[Scope]:
        inner, may_be_function = scope, True
        for setting in settings:
            inner = self.assignment(setting, inner, export=True)
        # The grammar reads `time { a; }` as plain words.
        while argv[:1] in (["command"], ["builtin"], ["{"]) or argv[:2] == ["time", "{"]:
            argv, may_be_function = argv[1:], False
        name, *args = argv or [":"]
        if may_be_function and name in self.functions:
            return self.call_function(self.functions[name], args, inner)
        if name == "eval":
            return self.evaluate(concat(args, " "), inner)
        if name == "trap" and args:
            # It runs later, when the variables in it may have other values.
            self.evaluate(args[0], scope._replace(sourced=True))
        if name in bash_builtins.NAMES:
            self.findings.programs[(name, *map(str, args))] = None
            return [bash_builtins.run(name, args, scope, self.stdin)]
        if name == "printf" and args[:1] == ["-v"]:
            return [bash_builtins.forget(scope, "".join(args[1:2]))]
        scopes, lines = execute(argv, inner, self.stdin, self.findings)
        self.output += lines
        return [s._replace(env=scope.env, variables=scope.variables) for s in scopes] if settings else scopes


def _flatten(redirects: Sequence[Node]) -> list[Node]:
    return [node for outer in redirects for node in (outer, *outer.children_by_field_name("redirect"))]


def _destination(redirect: Node) -> tuple[list[Node], list[Node]]:
    """The nodes of the file name, and those of the words after it."""
    nodes, end = redirect.children_by_field_name("destination"), 1
    while end < len(nodes) and nodes[end].start_byte == nodes[end - 1].end_byte:
        end += 1
    return nodes[:end], nodes[end:]
