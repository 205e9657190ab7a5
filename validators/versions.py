"""A plugin's `engines.dsh`, or else its `@deepseek-ai/dsh*` peers, must admit the host. Prereleases count."""

from snapstore.check.api import Document, Problems, Profile, Unchecked, error, warning
from snapstore.composition import effects
from snapstore.composition.parsed import mapping

NAME = "versions"
RULES = {
    "gate": "The plugin's declared range excludes the installed host, which then skips the bundle or "
    "disables the row. Install a matching version, or exempt this one in the profile's "
    "`compatibility.json`. Older hosts ignore the range.",
}


def check_profile(profile: Profile) -> Problems:
    host = profile.reader.host
    if not host:
        yield Unchecked("plugins' version ranges: no host was found; name one with --dsh")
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
            needs = f"needs DSH {wanted}" if wanted is not None else "has a malformed requirement"
            exemption = f'{{"{name}@{version}": ["{host.version}"]}}'
            hint = (
                f"install a version for this host, or accept the risk with {exemption} in compatibility.json"
            )
            report = error if certain else warning
            yield report(
                "gate", manifest.at(*route), f"{name} {needs}, and this host is {host.version}", effect, hint
            )
