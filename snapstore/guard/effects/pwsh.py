"""Follow the statements of a PowerShell command."""

import re
from functools import partial

from tree_sitter import Node

from . import paths
from .cmdlet_binding import canonical, command_line
from .findings import Findings
from .flow import land
from .grammar import encode, parse, parts
from .model import Language, Scope, Unknown, concat, known
from .programs import execute
from .pwsh_masking import mask
from .pwsh_typography import plain
from .pwsh_values import Table, Values, compare, member, variable_name

# Assigning to these fails, and the script goes on with the old value.
_READ_ONLY = ("home", "true", "false", "null", "pid", "host", "pshome")
_BLOCKS = re.compile(
    r"program|statement_(list|block)|script_block\w*|named_block\w*|(else|finally)_clause|ERROR"
)


def run(language: Language, source: str, scope: Scope, findings: Findings) -> list[str]:
    shell = _PowerShell(findings)
    shell.process_cwd = scope.cwd
    shell.evaluate(
        source, scope._replace(variables={"home": [scope.home], "true": ["True"], "false": ["False"]})
    )
    return shell.output


def _assign(scope: Scope, variable: str, values: list[str]) -> Scope:
    name = variable_name(variable)
    if name.startswith("env:"):
        return scope.export(
            next((key for key in scope.env if key.lower() == name[4:].lower()), name[4:]), concat(values, " ")
        )
    return scope if name in _READ_ONLY else scope.assign(name, values)


def _body(block: Node) -> Node:
    while block.type != "script_block" and block.named_child_count == 1:
        block = block.named_children[0]
    return block


class _PowerShell(Values):
    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        self.stdin = []
        self.functions: dict[str, str] = {}

    def evaluate(self, source: str, scope: Scope) -> list[Scope]:
        outer, self.source = self.source, encode(plain(source))
        root = parse("powershell", mask(self.source))
        if root.has_error or not known(source):
            self.findings.unreadable(source, "it cannot be read as PowerShell in advance")
        scopes = self.statement(root, scope) if known(source) else [scope._replace(sourced=True)]
        self.source = outer
        return scopes

    def block(self, nodes: list[Node], scope: Scope) -> list[Scope]:
        scopes = [scope]
        for node in nodes:
            scopes = self.then(scopes, partial(self.statement, node))
        return scopes

    def statement(self, node: Node, scope: Scope) -> list[Scope]:
        kind, children = node.type, parts(node)
        if _BLOCKS.fullmatch(kind):
            return self.block(children, scope)
        if kind == "pipeline" and children:
            scopes = self.statement(children[0], scope)
            for operator, chain in zip(children[1::2], children[2::2], strict=False):
                right = partial(self.statement, chain)
                scopes = self.branch(
                    scopes, *((right, None) if self.text(operator) == "&&" else (None, right))
                )
            return scopes
        if kind == "pipeline_chain":
            scopes, lines = [scope], self.stdin
            for stage in children:
                scopes, lines = self.capture(scope, partial(self.statement, stage), lines)
            self.output += lines
            return scopes
        if kind == "command":
            return self._command(node, scope)
        if kind == "redirections":
            self._redirect(children, scope)
        elif kind == "assignment_expression" and len(children) == 3:
            target = self.text(children[0])
            sign = self.source[children[0].end_byte : children[1].end_byte].strip()
            return [
                self._store(target, sign, values, scope._replace(ok=None))
                for values in self.choices(children[2], scope)
            ]
        elif kind == "param_block":
            for name in re.findall(r"\$\w+(?=\s*[,)=])", self.text(node)):
                scope = (
                    scope if variable_name(name) in scope.variables else _assign(scope, name, [Unknown(name)])
                )
        elif kind == "function_statement" and children:
            self.functions[self.text(children[0]).lower()] = self.text(node)
        elif kind == "flow_control_statement":
            self.block(children, scope)
            return [scope._replace(jump="return")] if node.children[0].type == "return" else [scope]
        elif kind == "foreach_statement" and len(children) >= 3:
            name, items, body = self.text(children[-3]), self.value(children[-2], scope), children[-1]
            return self.loop(scope, items, lambda s, item: self.statement(body, _assign(s, name, [item])))
        elif kind in ("for_statement", "while_statement", "do_statement"):
            for name in re.findall(r"\$\w+(?=\+\+|--)", self.text(node)):
                scope = _assign(scope, name, [Unknown(name)])
            turn = [child for child in children if child.type != "for_initializer"]
            return self.loop(scope, [Unknown("a loop")], lambda s, _: self.block(turn, s))
        elif kind == "try_statement":
            scopes = self.block(children[:1], scope)
            return self.then(
                [*scopes, scope] if len(children) > 2 else scopes, partial(self.block, children[1:])
            )
        elif kind.endswith(("_statement", "_clause", "_clauses", "_body")) and children:
            self.output.append(Unknown("the output of a branch"))
            after = [s for child in children for s in self.statement(child, scope)]
            return [scope, *after]
        elif kind != "empty_statement":
            self.output += self.value(node, scope)
        return [scope._replace(ok=None)]

    def _store(self, target: str, operator: bytes, values: list[str], scope: Scope) -> Scope:
        if operator in (b"=", b"??=") and (whole := re.fullmatch(r"(?:\[\w+\])?(\$[\w:{}]+)", target)):
            kept = self.variable(whole[1], scope) if operator == b"??=" else []
            return _assign(scope, whole[1], kept or values)
        if operator == b"=" and (entry := re.fullmatch(r"""(\$\w+)(?:\.|\[['"])(\w+)(?:['"]\])?""", target)):
            for table in self.variable(entry[1], scope):
                if isinstance(table, Table):
                    # States are compared by their text, so that must change too.
                    text = concat([table, target, *values], " ")
                    return _assign(
                        scope, entry[1], [Table.of(text, table.entries | {entry[2].lower(): values})]
                    )
        for name in re.findall(r"\$\{?[\w:]+", target):
            scope = _assign(scope, name, [Unknown(name)])
        return scope

    def _redirect(self, redirections: list[Node], scope: Scope) -> None:
        for name in (child for node in redirections for child in parts(node)[1:]):
            for file in self.value(name.children[-1], scope):
                path = paths.expand_home(paths.from_windows(file), scope.home)
                self.findings.add("write", path, scope.cwd, "redirection")

    def _command(self, node: Node, scope: Scope) -> list[Scope]:
        *head, tail = parts(node)
        nodes = [*head, *(parts(tail) if tail.type == "command_elements" else [tail])]
        self._redirect([child for child in nodes if child.type == "redirection"], scope)
        skipped = ("command_argument_sep", "redirection", "command_invokation_operator")
        words = [child for child in nodes if child.type not in skipped]
        if not words:
            return [scope]
        name = canonical(self.text(words[0]))
        blocks = [word for word in words if self.text(word).startswith("{")]
        if name == "foreach-object" and blocks:
            return self.loop(
                scope, self.stdin, lambda s, item: land(self._run_for(blocks, s, item), "return")
            )
        if name == "foreach-object" and "delete" in (self.text(word).lower() for word in words):
            for item in self.stdin:
                self.findings.add("delete", item, scope.cwd, "Delete()", recursive=len(words) > 2)
        if blocks == words:
            return land(self.block([_body(words[0])], scope), "return")
        if name == "where-object":
            self.output += [item for item in self.stdin if self._keeps(item, words[1:], scope)]
            return [scope]
        groups: list[list[str]] = []
        for before, word in zip([None, *words], words, strict=False):
            text = self.text(word)
            if word.type == "argument_list" and name == "new-object":
                groups += [self.value(item, scope) for listed in parts(word) for item in parts(listed)]
                continue
            if word.type == "argument_list" and groups:  # how the grammar reads `$file.Method(...)`
                groups[-1] = [Unknown(concat(groups[-1]) + text)]
                continue
            if re.fullmatch(r"@\w+", text):
                groups += self.splatted(text, scope)
                continue
            values = self.value(word, scope)
            if before and b"," in self.source[before.end_byte : word.start_byte]:
                groups[-1] = groups[-1] + values
            else:
                groups.append(values)
        scopes = self._invoke(groups, scope)
        return [s._replace(sourced=True) for s in scopes] if self.text(node).startswith(". ") else scopes

    def _run_for(self, blocks: list[Node], scope: Scope, item: str) -> list[Scope]:
        bodies = [_body(block) for block in blocks]
        scopes, lines = self.capture(
            scope.assign("_", [item]).assign("psitem", [item]), partial(self.block, bodies), []
        )
        self.output += lines
        return scopes

    def _keeps(self, item: str, condition: list[Node], scope: Scope) -> bool:
        if len(condition) == 3:
            name, operator, value = (concat(self.value(word, scope)) for word in condition)
            verdict = [compare(member(item, name.lower()), operator, value)]
        else:
            verdict = self.capture(scope, partial(self._run_for, condition, item=item))[1]
        if known(*verdict) and verdict in (["True"], ["False"]):
            return verdict == ["True"]
        return verdict == [item] or self.findings.guess()

    def _invoke(self, groups: list[list[str]], scope: Scope) -> list[Scope]:
        argv = [word for group in groups for word in group]
        name = canonical(argv[0]) if argv else ""
        if name in self.functions:
            return self._call_function(self.functions[name], groups[1:], scope)
        if name == "invoke-expression":
            return self.evaluate(concat(argv[-1:] if argv[1:] else self.stdin, "\n"), scope)
        if name == "new-object" and (operands := [word for word in argv[1:] if word[:1] != "-"]):
            self.construct(operands[0], operands[1:])
        if name in ("set-variable", "new-variable"):
            return [
                scope._replace(
                    sourced=True, variables={k: v for k, v in scope.variables.items() if k in _READ_ONLY}
                )
            ]
        if name in ("exit", "break", "continue"):
            return [scope._replace(jump=name)]
        scopes, lines = execute(command_line(groups, scope, self.findings), scope, self.stdin, self.findings)
        self.output += lines
        return scopes

    def _call_function(self, definition: str, args: list[list[str]], scope: Scope) -> list[Scope]:
        head, _, body = definition.partition("{")
        declared = re.match(r"(?is)\s*param\s*\(.*?\)\s*(?:;|\n|\w)", body)
        names = re.findall(r"\$\w+(?=\s*[,)=])", head + (declared[0] if declared else ""))
        positional = not any(word.startswith("-") for group in args for word in group)
        inner = scope.assign("args", [word for group in args for word in group])
        for index, name in enumerate(names):
            inner = _assign(inner, name, args[index] if positional and index < len(args) else [Unknown(name)])
        return [
            s._replace(variables=scope.variables) for s in land(self.evaluate(body[:-1], inner), "return")
        ]
