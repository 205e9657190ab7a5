"""Expressions in PowerShell. A value is a list of strings: none for `$null`, several for an array."""

import os
import re
from abc import ABC, abstractmethod
from functools import partial

from tree_sitter import Node

from . import paths
from .cmdlets import Item
from .flow import Flow
from .grammar import parts
from .model import Action, Scope, Unknown, concat, derived
from .pwsh_masking import STRING, SUBEXPRESSION, VARIABLE

_EXPANDS = rf"`.|{SUBEXPRESSION}|{VARIABLE}"
_IN_STRING = re.compile(rf'{_EXPANDS}|""|[^`$"]+|.', re.DOTALL)
_IN_WORD = re.compile(rf"""{STRING}|{_EXPANDS}|[^`$"']+|.""", re.DOTALL)
_AUTOMATIC = re.compile(
    r"_|[?$^]|ps\w+|is\w+|pid|profile|host|args|input|matches|error|lastexitcode|myinvocation"
)
_FILE_METHODS: list[tuple[str, list[Action | None]]] = [
    (r"delete(file|directory)?", ["delete"]),
    (r"(write|append)all\w+|(create|append)(text)?|open(write)?", ["write"]),
    (r"move", ["move", "write"]),
    (r"copy", [None, "write"]),
]


class Table(Unknown):
    """A hash table. Its entries serve only for splatting."""

    entries: dict[str, list[str]]

    @staticmethod
    def of(text: str, entries: dict[str, list[str]]) -> Table:
        table = Table(text)
        table.entries = entries
        return table


def unwrapped(node: Node) -> Node:
    while node.child_count == 1 and node.named_child_count == 1:
        node = node.children[0]
    return node


def variable_name(text: str) -> str:
    name = re.sub(r"(?i)^(script|global|local|using|private):", "", text.lstrip("$").strip("{}"))
    return "env:" + name[4:] if name.lower().startswith("env:") else name.lower()


class Values(Flow, ABC):
    source = b""
    process_cwd = ""  # .NET resolves paths against this, whatever Set-Location has done

    @abstractmethod
    def statement(self, node: Node, scope: Scope) -> list[Scope]: ...

    @abstractmethod
    def evaluate(self, source: str, scope: Scope) -> list[Scope]: ...

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace").strip()

    def variable(self, text: str, scope: Scope) -> list[str]:
        name = variable_name(text)
        if name in scope.variables:
            return scope.variables[name]
        if name == "pwd":
            return [scope.cwd]
        if name.startswith("env:") and (value := scope.getenv(name[4:])) is not None:
            return [value]
        return [Unknown(text)] if name != "null" and (scope.sourced or _AUTOMATIC.fullmatch(name)) else []

    def expand(self, text: str, scope: Scope, quoted: bool = False) -> str:
        """The value of a bare word, or of the inside of a double-quoted string."""
        pieces = []
        for token in (_IN_STRING if quoted else _IN_WORD).findall(text):
            if len(token) > 1 and token[0] == "$":
                code = partial(self.evaluate, token[2:-1])
                token = concat(
                    self.capture(scope, code)[1] if token[1] == "(" else self.variable(token, scope), " "
                )
            elif len(token) == 2 and (token[0] == "`" or (quoted and token == '""')):
                token = {"`n": "\n", "`t": "\t"}.get(token, token[1])
            elif not quoted and (
                string := re.fullmatch(r"""@(['"])\r?\n(.*)\n\1@|(['"])(.*)\3""", token, re.DOTALL)
            ):
                body = string[2] or string[4] or ""
                token = (
                    self.expand(body, scope, True)
                    if '"' in (string[1], string[3])
                    else body.replace("''", "'")
                )
            pieces.append(token)
        return concat(pieces)

    def value(self, node: Node, scope: Scope) -> list[str]:
        # The grammar wraps each operand in one node for every level of precedence.
        while node.child_count == 1 and node.named_child_count == 1 and node.type != "pipeline":
            node = node.children[0]
        kind, children, text = node.type, parts(node), self.text(node)
        self.findings.spend()
        if kind in ("variable", "braced_variable"):
            return self.variable(text, scope)
        if not children or "string" in kind:
            return [self.expand(text, scope)]
        if kind in ("pipeline", "statement_list") or kind.endswith("_statement"):
            return self.capture(scope, partial(self.statement, node))[1]
        if kind == "script_block_expression":
            # Whoever gets the block may run it, with input that we do not know.
            self.capture(scope._replace(sourced=True), partial(self.statement, node))
            return [Unknown("{...}")]
        if kind in ("invokation_expression", "member_access"):
            return self._member(node, scope)
        if kind == "hash_literal_expression":
            pairs = (parts(entry) for body in children for entry in parts(body))
            entries = {concat(self.value(p[0], scope)).lower(): self.value(p[-1], scope) for p in pairs if p}
            return [Table.of(text, entries)]
        values = [self.value(child, scope) for child in children if child.type != "type_literal"]
        flat = [item for value in values for item in value]
        self.findings.spend(len(flat))
        if kind in (
            "parenthesized_expression",
            "sub_expression",
            "array_expression",
            "array_literal_expression",
        ):
            return flat
        if self.operator(node) == "??":
            return values[0] or values[-1]
        if self.operator(node) == "+" and len(values[0]) == 1 and text[0] != "@":
            return [concat(flat)] if not flat[0].isdecimal() and len(flat) == 2 else [Unknown(text)]
        if kind == "comparison_expression" and len(flat) == 3:
            return [compare(flat[0], flat[1], flat[2])]
        return [Unknown(text)]

    def operator(self, node: Node) -> str:
        """As it was written: the mask spells `??`, `?` and `:` as `+`."""
        if node.type != "additive_expression" or node.child_count != 3:
            return ""
        return (
            self.source[node.children[0].end_byte : node.children[1].end_byte]
            .decode(errors="replace")
            .strip()
        )

    def choices(self, node: Node, scope: Scope) -> list[list[str]]:
        """The values that it may have: one for each branch of an `if` or a `? :`."""
        inner = unwrapped(node)
        children = parts(inner)
        if inner.type in ("sub_expression", "parenthesized_expression") and len(children) == 1:
            return self.choices(children[0], scope)
        if self.operator(inner) == ":" and self.operator(head := unwrapped(children[0])) == "?":
            conditions, branches = parts(head)[:1], [parts(head)[-1], children[-1]]
        elif inner.type == "if_statement":
            pieces = _clause_parts(inner)
            conditions = [piece for piece in pieces if piece.type != "statement_block"]
            branches = [body for piece in pieces if piece not in conditions for body in parts(piece)]
        else:
            return [self.value(node, scope)]
        for condition in conditions:
            self.value(condition, scope)
        found = [value for branch in branches for value in self.choices(branch, scope)]
        return found + [[]] * (len(branches) <= len(conditions))

    def splatted(self, text: str, scope: Scope) -> list[list[str]]:
        """The arguments that `@name` stands for. The last is unknown, as a method may have added more."""
        groups: list[list[str]] = []
        for item in self.variable(text[1:], scope):
            if not isinstance(item, Table):
                groups.append([item])
                continue
            for key, values in item.entries.items():
                groups += [[concat([f"-{key}:", *values])]] if len(values) == 1 else [[f"-{key}"], values]
        return [*groups, [Unknown(text)]]

    def construct(self, type_name: str, args: list[str]) -> None:
        """Making one of these objects opens its file for writing."""
        if (
            re.fullmatch(r"(?i)(.*\.)?(streamwriter|filestream)", type_name)
            and args
            and not _only_reads(args)
        ):
            self.findings.add("write", paths.from_windows(args[0]), self.process_cwd, type_name)

    def _member(self, node: Node, scope: Scope) -> list[str]:
        owner, *rest = parts(node)
        name = self.text(rest[0]).lower() if rest else ""
        listed = [item for group in parts(rest[-1]) for item in parts(group)] if len(rest) > 1 else []
        args = [concat(self.value(argument, scope), " ") for argument in listed]
        owner = unwrapped(owner)
        is_static = owner.type == "type_literal"
        items = [] if is_static else self.value(owner, scope)
        type_name = self.text(owner).lower().strip("[]").rpartition(".")[2] if is_static else ""
        if node.type == "member_access" and not is_static:
            return [member(item, name) for item in items]
        if type_name == "path" and name in ("combine", "join") and args:
            return [paths.join(*args)]
        if name == "new":
            self.construct(type_name, args)
        elif name == "delete" and not is_static:
            for item in items:
                self.findings.add("delete", item, scope.cwd, "Delete()", args == ["True"])
        elif name in ("deletefile", "deletefolder"):  # Scripting.FileSystemObject
            self.findings.add("delete", Unknown(self.text(node)), scope.cwd, f"{name}()")
        for pattern, actions in _FILE_METHODS if type_name in ("file", "directory", "filesystem") else []:
            for action, path in zip(actions, args, strict=False) if re.fullmatch(pattern, name) else []:
                if action and not (name == "open" and _only_reads(args)):
                    recursive = action != "write" and (args[1:] == ["True"] or name != "delete")
                    program = f"{self.text(owner)}::{self.text(rest[0])}"
                    self.findings.add(action, paths.from_windows(path), self.process_cwd, program, recursive)
        return [Unknown(self.text(node))]


def _clause_parts(node: Node) -> list[Node]:
    return [
        piece
        for child in parts(node)
        for piece in (_clause_parts(child) if child.type.endswith(("_clause", "_clauses")) else [child])
    ]


def _only_reads(args: list[str]) -> bool:
    """After the path come the mode and the access."""
    return any(re.search(r"(?i)\bread$", access) for access in args[2:3])


def member(item: str, name: str) -> str:
    if name == "path" and not isinstance(item, Item):  # of $PWD or Resolve-Path
        return item
    stem, extension = os.path.splitext(os.path.basename(item))
    members = {"fullname": str(item), "name": stem + extension, "basename": stem, "extension": extension}
    return members[name] if isinstance(item, Item) and name in members else Unknown(f"{item}.{name}")


def compare(left: str, operator: str, right: str) -> str:
    operator = operator.lower()
    if operator not in ("-eq", "-ne", "-like", "-notlike"):
        return Unknown(f"{left} {operator} {right}")
    same = paths.matches(left, right, fold=True) if "like" in operator else left.lower() == right.lower()
    return derived(str(same != operator.startswith("-n")), left, right)
