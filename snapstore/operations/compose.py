"""A profile's effective rows, with the layer and line behind each value."""

from typing import Any

from snapstore.check.cached import Memory
from snapstore.composition.differences import is_readable
from snapstore.composition.document import USER
from snapstore.composition.files import Files
from snapstore.composition.parsed import mapping
from snapstore.composition.rows import Row
from snapstore.composition.scope import profile_names
from snapstore.composition.target import Target
from snapstore.errors import Refused, SnapstoreError
from snapstore.operations.context import Context
from snapstore.report.masking import Numbering, mask


def chosen_profile(context: Context, profile: str | None) -> str:
    """The one that was named, the only one, or web."""
    names = profile_names(Files(), context.home)
    if not profile and len(names) > 1 and "web" not in names:
        raise SnapstoreError(f"name a profile with --profile: {', '.join(names)}")
    return profile or (names[0] if len(names) == 1 else "web")


def _described(row: Row, numbering: Numbering) -> dict[str, Any]:
    origins = {key: str(row.where(key)) for key in row.values}
    described: dict[str, Any] = numbering.value(
        {key: value for key, value in row.values.items() if not (key == "config" and row.children)}
    )
    if row.children:
        return described | {
            "config": [_described(child, numbering) for child in row.children],
            "origins": origins,
        }
    inner = {numbering.text(key): str(row.where("config").at(key)) for key in mapping(row.values, "config")}
    return described | {"origins": origins, "config_origins": inner}


def compose(context: Context, profile: str | None = None) -> tuple[str, list[dict[str, Any]]]:
    """The profile's name, and its rows with secrets masked."""
    context.require_home()
    name = chosen_profile(context, profile)
    (found,) = Memory(context.home, context.host).open(Target(context.home, name), Files()).profiles
    if not is_readable(found):
        raise Refused(f"a file of the profile {name} does not parse; `snapstore check` shows where")
    for bundle in found.bundles:
        if bundle.state not in ("loaded", "repeated"):
            context.notify(f"the rows of {mask(bundle.name)} are left out; `snapstore check` says why")
    numbering = Numbering()
    # An alias may show a value to be a secret only further down.
    numbering.value([layer.value for layer in found.layers if layer.owner == USER])
    return name, [_described(row, numbering) for row in found.rows]
