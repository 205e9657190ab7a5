"""Follow the statements of a bash command."""

import re
from collections.abc import Sequence
from functools import partial

from tree_sitter import Node

from . import bash_builtins
from .bash_commands import Commands
from .findings import Findings
from .flow import Step, land
from .grammar import parts, text
from .model import Language, Scope, Unknown, concat

_BLOCKS = (
    "program",
    "compound_statement",
    "do_group",
    "else_clause",
    "case_item",
    "ERROR",
    "variable_assignments",
)


def run(language: Language, source: str, scope: Scope, findings: Findings) -> list[str]:
    shell = _Bash(findings)
    shell.evaluate(source, scope)
    return shell.output


class _Bash(Commands):
    def statement(self, node: Node, scope: Scope, redirects: Sequence[Node] = ()) -> list[Scope]:
        kind, children = node.type, parts(node)
        if kind == "command":
            return self.command(node, scope, redirects)
        if kind == "redirected_statement":
            return self._redirected(node, scope, redirects)
        # The grammar hangs a redirection on a whole list or pipeline; bash gives it to the last command.
        if kind == "list" and len(children) == 2:
            last = partial(self.statement, children[1], redirects=redirects)
            return self._chain(self.statement(children[0], scope), node, last)
        if kind == "pipeline" and children:
            lines = self.stdin
            for child in children:
                stage = partial(self.statement, child, redirects=redirects if child == children[-1] else ())
                # A stage runs in a subshell, but the grammar can put a list that follows into the last one.
                after, lines = self.capture(scope, stage, lines)
            self.output += lines
            return [scope._replace(ok=None), *(after if children[-1].type == "list" else [])]
        if redirects:
            return self.redirected(redirects, scope, partial(self.statement, node))
        if kind in _BLOCKS and not text(node).startswith("(("):
            return self.block(children, scope)
        if kind == "subshell":
            self.block(children, scope)
        elif kind == "negated_command":
            return [s._replace(ok=None if s.ok is None else not s.ok) for s in self.block(children, scope)]
        elif kind == "if_statement":
            return self._if(node.children, scope)
        elif kind == "case_statement":
            self.fields(children[:1], scope)
            self.output.append(Unknown("the output of a branch"))
            return [scope, *(after for item in children[1:] for after in self.statement(item, scope))]
        elif kind in ("for_statement", "while_statement", "c_style_for_statement") and children:
            return self._loop(node, scope)
        elif kind == "function_definition" and (body := node.child_by_field_name("body")):
            self.functions[text(children[0])] = body
        elif kind == "variable_assignment":
            return [self.assignment(node, scope)]
        elif kind == "declaration_command":
            return [self._declare(node, scope)]
        elif kind == "unset_command":
            return [bash_builtins.run("unset", self.fields(children, scope), scope, [])]
        else:
            self.fields([node], scope)  # for the substitutions in it
            scope = bash_builtins.forget(scope, text(node)) if text(node).startswith("((") else scope
        return [scope._replace(ok=None)]

    def block(self, nodes: Sequence[Node], scope: Scope) -> list[Scope]:
        scopes = [scope]
        for node in nodes:
            following = node.next_sibling
            if following and following.type == "&":
                self.then(scopes, partial(self.statement, node))
                continue
            scopes = self.then(scopes, partial(self.statement, node))
            if node.type == "command" and node.parent and node.parent.type == "program":
                scopes = [
                    s._replace(jump="exit") if s.ok is False and s.variables.get("set -e") else s
                    for s in scopes
                ]
        return scopes

    def _chain(self, scopes: list[Scope], node: Node, right: Step) -> list[Scope]:
        is_and = any(child.type == "&&" for child in node.children)
        return self.branch(scopes, right if is_and else None, None if is_and else right)

    def _redirected(self, node: Node, scope: Scope, outer: Sequence[Node]) -> list[Scope]:
        body = node.child_by_field_name("body")
        redirects = [*(child for child in parts(node) if child != body), *outer]
        step = (
            partial(self.statement, body, redirects=redirects)
            if body
            else partial(self.redirected, redirects, step=lambda same: [same])
        )
        # What follows `<<EOF` on its line is filed under the here-document.
        for heredoc in (child for child in parts(node) if child.type == "heredoc_redirect"):
            if right := heredoc.child_by_field_name("right"):
                return self._chain(step(scope), heredoc, partial(self.statement, right))
            for pipe in (child for child in parts(heredoc) if child.type == "pipeline"):
                scopes, lines = self.capture(scope, step)
                self.stdin = lines
                scopes = self.then(scopes, partial(self.statement, pipe))
                self.stdin = [Unknown("standard input")]
                return scopes
        return step(scope)

    def _if(self, nodes: list[Node], scope: Scope) -> list[Scope]:
        if not nodes or nodes[0].type == "else_clause":
            return self.block(nodes[:1], scope)
        if nodes[0].type == "elif_clause":
            nodes = nodes[0].children + nodes[1:]
        then = next((i for i, node in enumerate(nodes) if node.type == "then"), 0)
        end = next(
            (i for i, node in enumerate(nodes) if node.type in ("elif_clause", "else_clause")), len(nodes)
        )
        condition, body = (
            [node for node in part if node.is_named and node.type != "comment"]
            for part in (nodes[:then], nodes[then:end])
        )
        return self.branch(
            self.block(condition, scope), partial(self.block, body), partial(self._if, nodes[end:])
        )

    def _loop(self, node: Node, scope: Scope) -> list[Scope]:
        *head, body = parts(node)
        if node.type == "for_statement" and head:
            name, has_list = text(head[0]), any(child.type == "in" for child in node.children)
            items = self.fields(head[1:], scope) if has_list else scope.variables.get("@", [])
            return self.loop(
                scope, items, lambda s, item: self.statement(body, bash_builtins.assign(s, name, [item]))
            )
        if node.type == "c_style_for_statement":
            scope, head = bash_builtins.forget(scope, " ".join(map(text, head))), []
        reads = bool(head) and re.match(r"(IFS=\S* +)?read\b", text(head[0])) is not None

        def turn(scope: Scope, line: str) -> list[Scope]:
            scopes = self.capture(scope, partial(self.block, head), [line])[0]
            return self.then(scopes, partial(self.statement, body))

        return self.loop(scope, self.stdin if reads else [Unknown("a loop")], turn)

    def _declare(self, node: Node, scope: Scope) -> Scope:
        keyword = node.children[0].type
        export = keyword == "export" or "-x" in map(text, node.children)
        for child in parts(node):
            name = text(child.child_by_field_name("name") or child)
            if keyword != "export" and self.shadowed:
                self.shadowed[-1].add(name)
            if child.type == "variable_assignment":
                scope = self.assignment(child, scope, export)
            elif export and name in scope.variables:
                scope = scope.export(name, concat(scope.variables[name]))
            elif child.type not in ("variable_name", "word"):
                self.fields([child], scope)
                scope = scope._replace(sourced=True)  # export $(cat .env)
        return scope

    def call_function(self, body: Node, args: list[str], scope: Scope) -> list[Scope]:
        self.shadowed.append({"@"})
        scopes = land(self.statement(body, scope.assign("@", args)), "return")
        local = self.shadowed.pop()
        outer = {name: value for name, value in scope.variables.items() if name in local}
        return [
            s._replace(variables={k: v for k, v in s.variables.items() if k not in local} | outer)
            for s in scopes
        ]
