"""Follow inline Python and JavaScript. Their grammars are alike enough to share one walk.

Every call counts, whatever condition it stands under. A value is a list of strings, as in the shells.
"""

import re
from collections import Counter

from tree_sitter import Node

from . import paths, script_calls
from .findings import Findings
from .grammar import encode, parse, parts, text
from .model import Language, Scope, Unknown, concat, known

_MAY_ACT = re.compile(r"rm|remove|unlink|rimraf|emptyDir|write|append|open|rename|replace|move|cop?y|cp"
                      r"|truncate|chmod|touch|system|subprocess|exec|spawn", re.IGNORECASE)  # fmt: skip
_TYPES = re.compile(
    r"(?<=[\w)])\??:\s*(string|number|boolean|any|void|unknown|[A-Z]\w*)(<[^()=]*>)?(\[\])*(?=\s*[=,){])"
    r"| as (const|string|any|[A-Z]\w*)(\[\])?"
)
_ASSIGNMENTS = ("assignment", "assignment_expression", "variable_declarator", "named_expression")
_LOOPS = ("for_statement", "for_in_statement", "for_in_clause")
_BINDERS = (
    *_ASSIGNMENTS,
    *_LOOPS,
    "augmented_assignment",
    "augmented_assignment_expression",
    "update_expression",
)
_PARAMETERS = ("parameters", "formal_parameters", "lambda_parameters", "as_pattern_target")
_PATH_METHODS = re.compile(
    r"unlink|rmdir|write_text|write_bytes|touch|open|rename|r?glob|iterdir|joinpath|expanduser|resolve|absolute|chmod|replace"
)
_PATH_KEYWORD = re.compile(r"(path|file|src|dst|args)\s*=(?![=>])")
_ONLY_LOOKS = re.compile(r"help|print|repr|dir|type|inspect\.\w+|console\.\w+")
_ARGV = re.compile(r"(?:sys|process)\.argv(?:\[(\d{1,9})\]|\[(\d{1,9}):\]|\.slice\((\d{1,9})\))")
_CHANGES_ARGV = re.compile(r"\bargv\.(?!slice|length)|\bdel .*\bargv\b")
_MODULES = ("os", "shutil", "glob", "io", "Path", "pathlib.Path")


def run(language: Language, source: str, scope: Scope, findings: Findings) -> list[str]:
    if _MAY_ACT.search(source):
        root = parse(language, encode(source))
        if root.has_error and language == "javascript":
            root = parse(language, encode(_TYPES.sub("", source)))
        if root.has_error:
            findings.unreadable(source, f"it does not parse as {language}")
        _Script(root, language, scope, findings).value(root)
    return [Unknown(source)]


class _Script:
    def __init__(self, root: Node, language: Language, scope: Scope, findings: Findings) -> None:
        self.is_python, self.scope, self.findings = language == "python", scope, findings
        self.variables: dict[str, list[str]] = {}
        self.imports: dict[str, str] = {}
        # The walk ignores control flow, so it trusts only a name that is bound in one place.
        self.bindings: Counter[str] = Counter()
        self.strings: list[str] = []
        self.changes_argv = _CHANGES_ARGV.search(text(root)) is not None
        pending = [root]
        while pending:
            findings.spend()
            node = pending.pop()
            pending += (children := parts(node))
            self.strings += [text(node)] if node.type in ("string", "template_string") else []
            if node.type in _PARAMETERS or (node.type in (*_BINDERS, "arrow_function") and children):
                target = node if node.type in _PARAMETERS else children[0]
                if target.type != "formal_parameters" or target == node:
                    self.bindings.update(re.findall(r"[\w$]+", text(target)))

    def name(self, node: Node | None) -> str:
        """The dotted name, with imports and `require` resolved."""
        dotted = re.sub(
            r"""\(?(?:await )?(?:require|import|__import__)\(['"](?:node:)?([\w/-]+)['"]\)\)?""",
            r"\1",
            text(node)[:300],
        )
        head, dot, rest = re.sub(r"[\s?]", "", dotted).partition(".")
        return (self.imports.get(head, head) + dot + rest).replace("/", ".").replace("fs.promises", "fs")

    def value(self, node: Node) -> list[str]:
        self.findings.spend()
        kind, children = node.type, parts(node)
        if kind in ("subscript", "subscript_expression", "call_expression") and (argv := self._argv(node)):
            return argv
        if kind in ("call", "call_expression") and len(children) > 1:
            return self._call(node, children[0], children[-1])
        if kind in ("identifier", "shorthand_property_identifier"):
            return self.variables.get(text(node), [Unknown(text(node))])
        if kind in ("string_content", "string_fragment", "escape_sequence"):
            is_raw = self.is_python and re.match(r"\w?[rR]", text(node.parent)[:2]) is not None
            return [
                text(node)
                if is_raw
                else re.sub(r"""\\([\\'"n])""", lambda m: m[1].replace("n", "\n"), text(node))
            ]
        if kind.startswith("import_"):
            self._import(text(node))
        elif kind in _ASSIGNMENTS and len(children) > 1:
            self._assign(children[0], children[-1])
        elif kind in _LOOPS and (left := node.child_by_field_name("left")) and len(children) > 1:
            self._each(left, self.value(children[1]), children[2:])
        elif kind.endswith("comprehension") and len(children) > 1 and len(clause := parts(children[1])) == 2:
            self._each(clause[0], self.value(clause[1]), [children[0], *children[2:]])
        else:
            return self._combine(
                node, [self.value(c) for c in children if c.type not in ("string_start", "string_end")]
            )
        return [Unknown(text(node)[:80])]

    def _argv(self, node: Node) -> list[str]:
        """The script's own arguments, if the node picks some of them."""
        owner = next(iter(node.children), None)
        match = _ARGV.fullmatch(self.name(owner) + text(node)[len(text(owner)) :])
        if not match or self.changes_argv or self.bindings["argv"]:
            return []
        argv = [*self.scope.variables.get("0", []), *self.scope.variables.get("@", [])]
        start = int(match[match.lastindex or 0])
        # An unknown word may be any number of arguments.
        return argv[start : start + 1 if match[1] else None] if known(*argv[1:start]) else []

    def _combine(self, node: Node, values: list[list[str]]) -> list[str]:
        kind, flat = node.type, [item for value in values for item in value]
        self.findings.spend(len(flat))
        if kind in (
            "list",
            "tuple",
            "array",
            "parenthesized_expression",
            "await_expression",
            "template_substitution",
        ):
            return flat
        if all(len(value) == 1 for value in values):
            operator = text(node.child_by_field_name("operator"))
            is_list = any(child.type in ("list", "array") for child in parts(node))
            if kind in ("string", "template_string", "concatenated_string", "interpolation") or (
                kind.startswith("binary") and operator == "+" and not is_list
            ):
                return [concat(flat)]
            if operator == "/" and flat:
                return [paths.join(*flat)]
        name = self.name(node) if kind in ("subscript", "subscript_expression", "member_expression") else ""
        if variable := re.fullmatch(r"""(?:os\.environ|process\.env)(?:\.(\w+)|\[['"](\w+)['"]\])""", name):
            return [self.scope.env.get(variable[1] or variable[2], Unknown(name))]
        return [Unknown(text(node)[:80])]

    def _import(self, statement: str) -> None:
        source = re.search(r"""from\s+['"]?(?:node:)?([\w./-]+)""", statement)
        listed = re.sub(r"from\s+\S+|\bimport\b", "", statement)
        if source and self.is_python and "*" in listed:
            self.imports |= {name: f"{source[1]}.{name}" for name in ("remove", "removedirs", "system")}
        for match in re.finditer(r"([\w.]+|\*)(?:\s+as\s+(\w+))?", listed):
            is_member = source and (self.is_python or "{" in listed[: match.start()])
            full = match[1] if not source else f"{source[1]}.{match[1]}" if is_member else source[1]
            self.imports[match[2] or match[1]] = full

    def _assign(self, target: Node, source: Node) -> None:
        values, origin = self.value(source), self.name(source)
        if re.fullmatch(r"[\w.-]+", origin) and source.type != "identifier":
            for member, alias in re.findall(r"(\w+)(?:\s*:\s*(\w+))?", text(target)):
                self.imports[alias or member] = (
                    f"{origin}.{member}" if target.type == "object_pattern" else origin
                )
        if self.bindings[text(target)] == 1:
            self.variables[text(target)] = values
        elif re.fullmatch(r"[\[(]?\w+(, ?\w+)*,?[\])]?", text(target)) and self._argv(source):
            for name, value in zip(map(text, parts(target)), values, strict=False):
                if self.bindings[name] == 1 and known(*values):
                    self.variables[name] = [value]

    def _each(self, target: Node, items: list[str], body: list[Node]) -> None:
        name = text(target).strip("()")
        for item in items:
            if self.bindings[name] == 1:
                self.variables[name] = [item]
            for node in body:
                self.value(node)
        self.variables.pop(name, None)

    def _call(self, node: Node, function: Node, arguments: Node) -> list[str]:
        name, listed = self.name(function), parts(arguments)
        owner = function.child_by_field_name("object")
        receiver = self.value(owner or function)
        method = text(function.children[-1]) if owner else ""
        if method in ("forEach", "map") and listed and listed[0].type == "arrow_function":
            self._each(parts(listed[0])[0], receiver, parts(listed[0])[1:])
            return [Unknown(text(node)[:80])]
        values = [(argument, self.value(argument)) for argument in listed]
        args = [value for argument, value in values if argument.type != "keyword_argument"]
        args += [self.value(parts(each)[-1]) for each in listed if _PATH_KEYWORD.match(text(each))]
        if script_calls.RUNS.fullmatch(name) and args and len(args[0]) == 1 and not known(*args[0]):
            # The command may be any string of the script, as with a helper that takes it as an argument.
            self.findings.unreadable(" ".join(self.strings), "it runs commands that are not known in advance")
        # A function that is handed on, as in map(os.remove, files).
        for argument in () if _ONLY_LOOKS.fullmatch(name) else listed:
            if argument.type in ("attribute", "member_expression"):
                script_calls.apply(self.name(argument), [], text(node), self.scope, self.findings)
        is_path_method = (
            self.is_python and _PATH_METHODS.fullmatch(method) and self.name(owner) not in _MODULES
        )
        # With two arguments, `replace` is the method of strings.
        if is_path_method and self.name(owner) != "os.path" and (method != "replace" or len(args) == 1):
            name, args = f"Path.{method}", [receiver, *args]
        if name in ("os.chdir", "process.chdir"):
            folder = concat(args[0] if args else [Unknown(name)])
            self.scope = self.scope._replace(cwd=paths.absolute(folder, self.scope.cwd))
        return script_calls.apply(name, args, text(node), self.scope, self.findings)
