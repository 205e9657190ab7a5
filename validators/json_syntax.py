"""Manifests must pass JavaScript's `JSON.parse`: no comments, trailing commas or NaN. Keys may repeat."""

from snapstore.check.api import SYMPTOM, Document, Edit, Problems, Span, error

NAME = "json"
RULES = {
    "syntax": "The file is not JSON. Mend the place shown, or restore the file from a snapshot.",
    "trailing-comma": "A comma follows the last item of a list or object. `fix` removes it.",
    "limit": "The file is nested deeper than snapstore reads, far beyond any real manifest.",
}


def check_document(document: Document) -> Problems:
    for kind, at, message in document.parsed.faults if document.role.syntax == "json" else ():
        place, before = Span(document, at, at + 1), document.text[:at].rstrip()
        if "comma follows" in message and not before.endswith((",", "[", "{", ":")):
            yield error(
                "trailing-comma",
                place,
                message,
                document.effect,
                "run `snapstore fix`",
                [Edit(at, at + 1, "")],
            )
        else:
            hint = "mend it here, or run `snapstore rollback`"
            yield error(kind, place, message, document.effect, hint)._replace(relation=SYMPTOM)
