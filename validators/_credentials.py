"""The two layouts of `.credentials.yaml`. No message holds any of its text."""

import os
import re
from collections.abc import Iterator
from typing import Any

from snapstore.check.api import Document, Edit, Home, Problem, Span, error, warning
from snapstore.composition.document import BOM
from snapstore.composition.effects import WONT_START
from snapstore.composition.parsed import Route, mapping

_Faults = Iterator[tuple[Route, str]]
_NOT_TEXT = "this value must be text, and not empty; quote a number"
_RECORD_FIELDS = {"api-key": ("kind", "key", "env"), "grant": ("kind", "payload")}


def _bad_names(names: Any, route: Route) -> _Faults:
    if not isinstance(names, dict | None):
        yield route, "lines of `NAME: value` are expected here"
    for name, value in mapping(names).items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            yield (*route, name), "this is not a valid variable name"
        elif not (isinstance(value, str) and value):
            yield (*route, name), _NOT_TEXT


def _bad_record(key: str, record: dict[str, Any]) -> _Faults:
    route, kind = ("records", key), str(record.get("kind"))
    if not re.fullmatch(r"[a-z][a-z0-9-]*/[a-z][a-z0-9-]*", key):
        yield route, "a record is named `scope/id`, in lower case"
    elif kind not in _RECORD_FIELDS:
        yield route, "a record is a mapping with `kind: api-key` or `kind: grant`"
    elif unknown := [field for field in record if field not in _RECORD_FIELDS[kind]]:
        yield (*route, unknown[0]), f"such a record has only {', '.join(_RECORD_FIELDS[kind])}"
    elif kind == "grant" and "payload" not in record:
        yield route, "a grant needs a `payload`"
    elif "key" in record and not (isinstance(record["key"], str) and record["key"]):
        yield (*route, "key"), _NOT_TEXT
    elif "env" in record:
        yield from _bad_names(record["env"] if record["env"] is not None else "", (*route, "env"))


def _versioned_faults(fields: dict[str, Any], host_reads_them: bool | None) -> _Faults:
    if host_reads_them is False:
        yield ("version",), "a newer DSH wrote this file, in a layout that this one cannot read"
    elif fields["version"] != 1 or fields["version"] is True:
        yield ("version",), "this host reads `version: 1` only"
    else:
        yield from _bad_names(fields.get("refs"), ("refs",))
        if not isinstance(fields.get("records"), dict | None):
            yield ("records",), "a mapping of records is expected here"
        for key, record in mapping(fields, "records").items():
            yield from _bad_record(key, mapping(record))


def _blocked_upgrade(document: Document) -> Iterator[Problem]:
    text, hint = document.text, "write it as `version: 1`, with the names under `refs:`"
    message = "the host cannot convert this file to its present layout, because of this {}"
    if text.startswith(BOM):
        place, edits = Span(document, 0, 1), [Edit(0, 1, "")]
        yield error(
            "credentials-upgrade", place, message.format("BOM"), WONT_START, "run `snapstore fix`", edits
        )
    if marker := re.search(r"(?m)^(%|---|\.\.\.)", text):
        yield error(
            "credentials-upgrade", Span(document, *marker.span()), message.format("line"), WONT_START, hint
        )
    for name in document.value:
        if text.startswith("*", document.span((name,))[1]):
            yield error("credentials-upgrade", document.at(name), message.format("alias"), WONT_START, hint)


def check_credentials(home: Home, document: Document) -> Iterator[Problem]:
    if os.name != "nt" and (mode := home.files.mode(document.path)) & 0o077:
        message = f"others can access this file (mode {mode:o})"
        problem = error("credentials-mode", document, message, WONT_START, "run `snapstore fix`")
        yield problem._replace(mode=0o600)
    fields, newer = mapping(document.value), home.behaviour.versions_credentials
    # To an older host, `version` with text is a name like any other.
    if "version" in fields and (newer or not isinstance(fields["version"], str)):
        faults = _versioned_faults(fields, newer)
        for key in fields if newer is not False else ():
            if key not in ("version", "refs", "records"):
                message, effect = "this is outside `refs`", "DSH starts, and ignores it"
                yield warning(
                    "credentials-ignored", document.at(key), message, effect, "move it under `refs`"
                )
    else:
        faults = _bad_names(document.value, ())
        if newer and fields:
            yield from _blocked_upgrade(document)
    for route, message in faults:
        yield error("credentials-shape", document.at(*route), message, WONT_START, "mend it in an editor")
