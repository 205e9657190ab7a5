"""The scanner for settings and credentials, which the host reads with the stricter `yaml` package."""

from typing import Any

from ruamel.yaml.scanner import ScannerError

from snapstore.composition.yaml_scanner import JsYamlScanner


class StrictScanner(JsYamlScanner):
    def _takes_inline_mapping(self) -> bool:
        return False

    def _require_indentation(self, column: int) -> None:
        reader = self.reader
        if not reader.buffer.startswith(" " * column, reader.pointer - reader.column):
            raise ScannerError(
                None, None, "this line must be indented further than its key", reader.get_mark()
            )

    def scan_to_next_token(self) -> None:
        reader, line = self.reader, self.reader.line
        if reader.peek() == "#" and reader.column and reader.peek(-1) not in " \t\r\n":
            raise ScannerError(None, None, "a comment needs a space before it", reader.get_mark())
        super().scan_to_next_token()
        if self.flow_level and reader.line != line and reader.peek() != "\0":
            closes = self.flow_level == 1 and reader.peek() in "]}"
            self._require_indentation(self.indent + (not closes))

    def scan_flow_scalar_breaks(self, double: Any, start_mark: Any) -> Any:
        breaks = super().scan_flow_scalar_breaks(double, start_mark)
        if self.reader.peek() != "\0":
            self._require_indentation(self.indent + 1)
        return breaks
