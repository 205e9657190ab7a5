"""A plugin's `engines.dsh`, or else its `@deepseek-ai/dsh*` peers, must admit the host. Prereleases count."""

from snapstore.check.api import Document, Problems, Profile, Unchecked, error, warning
from snapstore.composition import effects
from snapstore.composition.document import COMPATIBILITY
from snapstore.composition.gate import is_exemption
from snapstore.composition.parsed import mapping

NAME = "versions"
RULES = {
    "gate": "The plugin's declared range excludes the installed host, which then skips the bundle or "
    "disables the row. Install a matching version, or exempt this one in the profile's "
    "`compatibility.json`. Older hosts ignore the range.",
    "exemption": "The host ignores a record of `compatibility.json` unless it maps an exact `name@version` "
    "to a list of exact host versions.",
}


def check_document(document: Document) -> Problems:
    if document.role != COMPATIBILITY or not document.parsed.ok:
        return
    records = mapping(document.value).items()
    routes = [(plugin,) for plugin, hosts in records if not is_exemption(plugin, hosts)]
    for route in routes if isinstance(document.value, dict) else [()]:
        message, hint = "this is not an exemption", 'write exact versions, as in {"notes@1.2.0": ["0.2.1"]}'
        yield warning("exemption", document.at(*route), message, "DSH ignores it", hint)


def check_profile(profile: Profile) -> Problems:
    host = profile.reader.host
    if not host:
        yield Unchecked("plugins' version ranges and exemptions: no host was found; name one with --dsh")
        return
    gated: dict[Document, tuple[str, bool]] = {}
    for row, module in profile.modules:
        if module.manifest and module.manifest not in gated:
            required = effects.failed_row(host.behaviour, row.id) == effects.WONT_START
            effect = effects.WONT_START if required else f"DSH starts with the row {row.label} disabled"
            gated[module.manifest] = effect, bool(row.enabled)
    for bundle in profile.bundles:
        if bundle.manifest and bundle.state == "gated":
            gated[bundle.manifest] = effects.bad_bundle(host.behaviour), True
    for manifest, (effect, certain) in gated.items():
        for route, wanted in profile.unmet(manifest)[:1]:
            name, version = (mapping(manifest.value).get(key) for key in ("name", "version"))
            message = f"{name} needs DSH {wanted or 'in an empty range'}, and this host is {host.version}"
            hint = "install a version for this host"
            if wanted is None:
                message, hint = f"{name} has a malformed `{route[0]}`", "make it an object of version ranges"
            elif is_exemption(f"{name}@{version}", []):
                record = f'{{"{name}@{version}": ["{host.version}"]}}'
                hint += f", or accept the risk with {record} in compatibility.json"
            yield (error if certain else warning)("gate", manifest.at(*route), message, effect, hint)
