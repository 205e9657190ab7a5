"""ruamel.yaml's scanner, adapted where js-yaml 4 reads text differently. docs/check.md lists what remains."""

import re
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
_HEADER = re.compile(r"[^ \t\r\n\0]*[ \t]*")
_MARKER = re.compile(r"(?:---|\.\.\.)[ \t\r\n\0]")
_ENDS_A_NODE = (
    tokens.ScalarToken,
    tokens.FlowMappingEndToken,
    tokens.FlowSequenceEndToken,
    tokens.AliasToken,
)


class JsYamlScanner(Scanner):
    _tab: Any = None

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

    def fetch_value(self) -> None:
        self._refuse_tab()
        if not self.flow_level and 0 not in self.possible_simple_keys and not self._after_explicit_key():
            raise ScannerError(None, None, "mapping values are not allowed here", self.reader.get_mark())
        super().fetch_value()

    def _after_explicit_key(self) -> bool:
        return bool(re.search(r"(?m)^[ -]*\?\s", self.reader.buffer[: self.reader.pointer]))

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

    def _untab_header(self) -> None:
        """A tab may follow a tag or a block scalar's indicators."""
        reader = self.reader
        header = _HEADER.match(reader.buffer, reader.pointer)
        if header and "\t" in header[0]:
            reader.buffer = (
                reader.buffer[: header.start()] + header[0].replace("\t", " ") + reader.buffer[header.end() :]
            )

    def scan_tag(self) -> Any:
        self._untab_header()
        return super().scan_tag()

    def scan_block_scalar(self, style: Any, rt: Any = False) -> Any:
        self._untab_header()
        return super().scan_block_scalar(style, rt)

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
        return breaks, widest, end
