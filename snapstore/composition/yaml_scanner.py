"""ruamel.yaml's scanner, adapted where js-yaml 4 reads text differently. docs/yaml.md lists what remains."""

import re
from functools import cached_property
from typing import Any

from ruamel.yaml import tokens
from ruamel.yaml.scanner import Scanner, ScannerError

_BLANK = " \t\r\n\0"
_FLOW_END = _BLANK + ",[]{}"
_WORD = r"(?:[^ \t\r\n\0:{0}]++|:(?![ \t\r\n\0{0}]))++"
_LINE = rf"{_WORD}(?:[ \t]++(?!#){_WORD})*+"
_PLAIN_IN_BLOCK = re.compile(_LINE.format(""))
_PLAIN_IN_FLOW = re.compile(_LINE.format(r",\[\]{}"))
_NEXT_LINE = re.compile(r"[ \t]*+((?:(?:\r\n?|\n)[ \t]*+)++)(?!#)")
_GAP = re.compile(r"[ \t]*+(?:#[^\r\n\0]*+)?")
_BLOCK_HEADER = re.compile(r"(?:[-+][1-9]?|[1-9][-+]?)?(?=[ \t\r\n])[ \t]*+")
_SHORT_TAG = re.compile(r"(!!?)([\w-]++)(?=\t)")
_SIMPLY_QUOTED = re.compile(r"""'[^'\r\n\0]*+'(?!')|"[^"\\\r\n\0]*+\"""")
_MARKER = re.compile(r"(?:---|\.\.\.)[ \t\r\n\0]")
_ENDS_A_NODE = (
    tokens.ScalarToken,
    tokens.FlowMappingEndToken,
    tokens.FlowSequenceEndToken,
    tokens.AliasToken,
)


class JsYamlScanner(Scanner):
    _tab: Any = None
    _bracket: Any = None
    # The columns of `?` keys that may still get their `:`.
    _explicit_keys: frozenset[int] = frozenset()

    @cached_property
    def reader(self) -> Any:
        return self.loader.reader

    def next_possible_simple_key(self) -> Any:
        """Candidates are kept oldest first, so this and the next need not visit every open bracket."""
        for key in self.possible_simple_keys.values():
            return key.token_number
        return None

    def stale_possible_simple_keys(self) -> None:
        for key in self.possible_simple_keys.values():
            if key.line != self.reader.line or self.reader.index - key.index > 1024:
                super().stale_possible_simple_keys()
            return

    def _skip(self, end: int) -> None:
        """Move to `end` within one line, in a single step."""
        reader = self.reader
        reader.column += end - reader.pointer
        reader.index += end - reader.pointer
        reader.pointer = end

    def _refuse_tab(self) -> None:
        if self._tab and self._tab.line == self.reader.line and not self.flow_level:
            raise ScannerError(None, None, "a tab is used for indentation", self._tab)

    def scan_to_next_token(self) -> None:
        """A tab is white space anywhere, but no block mapping or list may start after one."""
        reader = self.reader
        while True:
            gap = _GAP.match(reader.buffer, reader.pointer)
            assert gap
            spaces = gap[0].find("\t")
            if spaces >= 0 and reader.buffer[gap.end()] not in _BLANK and not self.flow_level:
                indents = reader.column == 0 and spaces <= self.indent
                self._skip(reader.pointer + spaces)
                if self.allow_simple_key:
                    self._tab = reader.get_mark()
                self.allow_simple_key = False
                if indents:
                    self._refuse_tab()
            self._skip(gap.end())
            if not self.scan_line_break():
                return
            if not self.flow_level:
                self.allow_simple_key = True

    def fetch_block_entry(self) -> None:
        self._refuse_tab()
        super().fetch_block_entry()

    def fetch_key(self) -> None:
        if not self.flow_level:
            self._explicit_keys |= {self.reader.column}
        super().fetch_key()

    def fetch_value(self) -> None:
        self._refuse_tab()
        if not self.flow_level and 0 not in self.possible_simple_keys:
            if self.reader.column not in self._explicit_keys:
                raise ScannerError(None, None, "mapping values are not allowed here", self.reader.get_mark())
            self._explicit_keys -= {self.reader.column}
        super().fetch_value()

    def save_possible_simple_key(self) -> None:
        """After a tag or an anchor, a mapping may start on its key's line: `a: !!js b ? c : d` is one."""
        if self.reader.peek() in "!&" and not self.flow_level and 0 not in self.possible_simple_keys:
            self.allow_simple_key |= self._takes_inline_mapping()
        super().save_possible_simple_key()

    def _takes_inline_mapping(self) -> bool:
        return not (self._tab and self._tab.line == self.reader.line)

    def fetch_block_scalar(self, style: Any) -> None:
        if self.reader.column == self.indent:
            raise ScannerError(None, None, "expected <block end>", self.reader.get_mark())
        super().fetch_block_scalar(style)

    def fetch_flow_collection_start(self, TokenClass: Any, to_push: str) -> None:
        super().fetch_flow_collection_start(TokenClass, to_push)
        if self.flow_level == 1:
            self._bracket = self.tokens[-1].start_mark

    def fetch_stream_end(self) -> None:
        if self.flow_level:
            raise ScannerError(None, None, "the bracket that opens here is never closed", self._bracket)
        super().fetch_stream_end()

    def check_key(self) -> bool:
        return self.reader.peek(1) in _BLANK

    def check_value(self) -> bool:
        if not self.flow_level:
            return self.reader.peek(1) in _BLANK
        return self.reader.peek(1) in _FLOW_END or bool(
            self.tokens and isinstance(self.tokens[-1], _ENDS_A_NODE)
        )

    def check_plain(self) -> bool:
        first = self.reader.peek()
        if first in "-?:":
            return self.reader.peek(1) not in (_FLOW_END if self.flow_level else _BLANK)
        return first not in _FLOW_END + "#&*!|>'\"%@`"

    def scan_plain(self) -> Any:
        """Tabs may lie inside, and `:` ends the scalar only before a blank or, in flow style, a bracket."""
        reader, text = self.reader, self.reader.buffer
        line = _PLAIN_IN_FLOW if self.flow_level else _PLAIN_IN_BLOCK
        start, pieces = reader.get_mark(), []
        match = line.match(text, reader.pointer)
        while match:
            pieces.append(match[0])
            if match.start() > reader.pointer:
                reader.forward(match.start() - reader.pointer)
            self._skip(match.end())
            if not (gap := _NEXT_LINE.match(text, match.end())):
                break
            *blank_lines, margin = gap[1].splitlines() + [""] * gap[1].endswith(("\r", "\n"))
            if len(margin) - len(margin.lstrip(" ")) <= self.indent or (
                not margin and _MARKER.match(text, gap.end())
            ):
                break
            if match := line.match(text, gap.end()):
                pieces.append("\n" * (len(blank_lines) - 1) or " ")
        self.allow_simple_key = False
        return tokens.ScalarToken("".join(pieces), True, start, reader.get_mark())

    def scan_flow_scalar(self, style: Any) -> Any:
        reader = self.reader
        if simple := _SIMPLY_QUOTED.match(reader.buffer, reader.pointer):
            start = reader.get_mark()
            self._skip(simple.end())
            return tokens.ScalarToken(simple[0][1:-1], False, start, reader.get_mark(), style)
        token = super().scan_flow_scalar(style)
        # Tools that write JSON escape an emoji as two surrogates.
        token.value = token.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return token

    def scan_flow_scalar_breaks(self, double: Any, start_mark: Any) -> Any:
        """An escaped line end swallows the blank lines after it."""
        text, end = self.reader.buffer, self.reader.pointer
        end -= 2 if text.startswith("\r\n", end - 2) else 1
        start = end
        while double and text[start - 1] == "\\":
            start -= 1
        breaks = super().scan_flow_scalar_breaks(double, start_mark)
        return [] if (end - start) % 2 else breaks

    def scan_tag(self) -> Any:
        """A tab may follow a tag."""
        reader = self.reader
        if not (tag := _SHORT_TAG.match(reader.buffer, reader.pointer)):
            return super().scan_tag()
        start = reader.get_mark()
        self._skip(tag.end())
        return tokens.TagToken(tag.groups(), start, reader.get_mark())

    def scan_block_scalar_indicators(self, start_mark: Any) -> Any:
        """A tab may follow the indicators."""
        if not (header := _BLOCK_HEADER.match(self.reader.buffer, self.reader.pointer)):
            return super().scan_block_scalar_indicators(start_mark)
        self._skip(header.end())
        chomping = True if "+" in header[0] else False if "-" in header[0] else None
        return chomping, int(header[0].strip("+- \t") or 0) or None

    def scan_block_scalar_indentation(self) -> Any:
        """Blank lines of any width may open a block scalar; the widest sets its indentation."""
        breaks, widest, end = [], 0, self.reader.get_mark()
        while self.reader.peek() in " \r\n":
            if self.reader.peek() == " ":
                self.reader.forward()
                widest = max(widest, self.reader.column)
            else:
                breaks.append(self.scan_line_break())
                end = self.reader.get_mark()
        if not widest and self.indent < 0:
            raise ScannerError(None, None, "the text of a block scalar must be indented", end)
        return breaks, widest, end
