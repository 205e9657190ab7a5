"""Manifests, layers and presets must have the shape that the host expects. Unknown keys pass."""

from collections.abc import Iterator

from snapstore.check.api import HOST, Document, Problem, Problems, Profile, Row, error, warning
from snapstore.composition import effects
from snapstore.composition.document import LAYER
from snapstore.composition.parsed import dig, truthy

from ._json_schema import faults

NAME = "schema"
RULES = {
    "shape": "A value is of the wrong kind, or a required key is missing. The JSON Schemas in "
    "`validators/schemas/` describe each file, and editors can use them too.",
    "row-name": "A row that would start has no plugin name, or one that is not text.",
    "group-config": "A group row's `config` must be the list of its rows.",
    "inject": "A row's `inject` must be a list or a mapping of services. Older hosts refuse a single name.",
}
_MEND = "mend it, or run `snapstore rollback`"
_KINDS = {dict: "a mapping", list: "a list", str: "text", bool: "true or false", type(None): "empty"}


def check_document(document: Document) -> Problems:
    # An empty layer has a rule of its own.
    if not document.parsed.ok or (document.role == LAYER and document.is_blank):
        return
    for fault in faults(document.value, document.role.name):
        route = tuple(fault.absolute_path)
        # What these two lead to depends on the host, so check_profile judges them.
        if route[-2:-1] == ("bundles",) or (route[-1:] == ("insert",) and not truthy(fault.instance)):
            continue
        subject = (
            "the file" if not route else f"`{route[-1]}`" if isinstance(route[-1], str) else "this entry"
        )
        message = f"{subject} must be {fault.schema['description']}"
        if fault.validator == "type":
            message += f", but is {_KINDS.get(type(fault.instance), 'a number')}"
        # No host reads a stray value among rows until it has accepted the layer, and then none survives it.
        stray = route[1:2] == ("insert",) and len(route) == 3 and fault.instance is not None
        yield error(
            "shape", document.at(*route), message, effects.WONT_START if stray else document.effect, _MEND
        )


def _row(profile: Profile, row: Row) -> Iterator[Problem]:
    behaviour, config, inject = profile.reader.behaviour, row.values.get("config"), row.values.get("inject")
    effect = effects.failed_row(behaviour, row.id)
    if not (isinstance(row.name, str) and row.name):
        hint = "add `name:` with the plugin's package or path; to change a row, leave out `insert:`"
        if truthy(row.values.get("group")):
            hint = "add `name: cordis:group`"
        elif "<<" in row.values:
            hint = "the host does not merge `<<`; write the keys out"
        subject = f"the row {row.id}" if row.id else "this row"
        yield error("row-name", row.where("name"), f"{subject} names no plugin", effect, hint)
    elif row.is_group and not (isinstance(config, list) and all(isinstance(item, dict) for item in config)):
        message = f"the config of the group {row.label} is not a list of rows"
        effect = effects.WONT_START if isinstance(config, list) else effect
        yield error("group-config", row.where("config"), message, effect, "an empty group has `config: []`")
    if truthy(inject) and not isinstance(inject, list | dict):
        message, hint = "`inject` must be a list of services", f"write `inject: [{inject}]`"
        if behaviour.survives_failed_rows is False:
            yield error("inject", row.where("inject"), message, effect, hint)
        else:
            yield warning("inject", row.where("inject"), message, "older versions of DSH do not start", hint)


def check_profile(profile: Profile) -> Problems:
    behaviour, listed = profile.reader.behaviour, dig(profile.fields, "dsh", "profile", "bundles")
    for at, name in enumerate(listed if isinstance(listed, list) and not profile.is_plugin else ()):
        if profile.manifest and not isinstance(name, str):
            place, effect = (
                profile.manifest.at("dsh", "profile", "bundles", at),
                effects.bad_bundle(behaviour),
            )
            yield error("shape", place, "this entry must be a package name", effect, _MEND)
    for patch in profile.patches:
        if (insert := patch.values.get("insert")) is not None and not truthy(insert):
            place, message = patch.place.at("insert"), "`insert` must be a list of rows"
            if behaviour.names_start_at_patch:
                yield error("shape", place, message, place.document.effect, "remove it")
            else:
                yield warning("shape", place, message, "newer versions of DSH refuse this layer", "remove it")
    for row in profile.all_rows:
        if row.enabled is not False and (row.place.document.owner != HOST or row.overridden):
            yield from _row(profile, row)
