"""Read a file that is UTF-16 or UTF-32, wholly or from some line on."""

import codecs
import re

MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def wide_text(data: bytes) -> tuple[int, str] | None:
    """Where UTF-16 or UTF-32 starts, and its text; None unless that reading is sound and the only one."""
    start = data.rfind(b"\n", 0, max(0, data.find(b"\0"))) + 1
    readings = [(at, name) for at in {0, start} for mark, name in MARKS if data.startswith(mark, at)][:1]
    found = []
    for at, encoding in readings or [(start, "utf-16-le"), (0, "utf-16-le"), (0, "utf-16-be")]:
        try:
            text = data[at:].decode(encoding)
        except UnicodeDecodeError:
            continue
        plain = len(re.findall("[ -~\r\n]", text))
        # Two bytes of appended UTF-8 also make a Han character, but never a line end.
        appended_utf8 = re.search(rb"[ -~]{6}\r?\n", data[at:])
        if not re.search("[\0-\x08]", text) and not appended_utf8 and (readings or plain * 2 > len(text)):
            found.append((at, text))
    return found[0] if len(set(found)) == 1 else None
