"""The tree-sitter parsers, each loaded on first use."""

import functools
import importlib

from tree_sitter import Language, Node, Parser


@functools.cache
def _language(name: str) -> Language:
    return Language(importlib.import_module(f"tree_sitter_{name}").language())


def encode(source: str) -> bytes:
    # Some rules need a final newline, and JSON input can hold lone surrogates.
    return source.encode(errors="replace") + b"\n"


def parse(name: str, source: bytes) -> Node:
    return Parser(_language(name)).parse(source).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []
