"""The host's version gate: which of a plugin's requirements a host version fails."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from snapstore.composition.parsed import Route, mapping

_WHOLE_VERSION = r"[0-9]+\.[0-9]+\.[0-9]+"
_EXACT_VERSION = _WHOLE_VERSION + r"(-[\w.-]+)?(\+[\w.-]+)?"
_PACKAGE_NAME = r"(@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*"


class Unmet(NamedTuple):
    route: Route
    # None where the requirement is malformed, which the host also refuses.
    range: str | None


def _terms(alternative: str) -> list[str]:
    """`>= 1 <2` and `1 - 2` as one word for each bound."""
    words = re.sub(r"\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*", "", alternative).split()
    if len(words) == 3 and words[1] == "-":
        lowest = "-0" if re.fullmatch(f"v?{_WHOLE_VERSION}", words[0]) else ""
        return [f">={words[0]}{lowest}", f"<={words[2]}"]
    return re.sub(r"(?<=[<>=~^]) (?=[\w*])", "", " ".join(words)).split()


def _comparators(term: str) -> Iterator[Any]:
    """The library predates node-semver 7, where a bound that is implied, not written, ends in `-0`."""
    import nodesemver

    partial = not re.search(_WHOLE_VERSION, term)
    for comparator in nodesemver.make_range(term, False).set[0]:
        if not comparator.value:
            continue
        implied = partial or (comparator.operator == "<" and term.startswith(("^", "~")))
        yield nodesemver.make_comparator(comparator.value + "-0", False) if implied else comparator


@cache
def satisfies(version: str, wanted: str) -> bool:
    """npm's `semver.satisfies` with `includePrerelease`. Like the host, it refuses an empty range."""
    if not wanted.strip() or len(wanted) > 1000:
        return False
    try:
        alternatives = [
            [comparator for term in _terms(part) for comparator in _comparators(term)]
            for part in wanted.split("||")
        ]
    except ValueError, TypeError:
        return False
    return any(all(comparator.test(version) for comparator in comparators) for comparators in alternatives)


def is_exemption(plugin: str, hosts: Any) -> bool:
    """Whether the host heeds this record of compatibility.json."""
    return (
        bool(re.fullmatch(f"{_PACKAGE_NAME}@{_EXACT_VERSION}", plugin, re.ASCII))
        and isinstance(hosts, list)
        and all(isinstance(host, str) and re.fullmatch(_EXACT_VERSION, host, re.ASCII) for host in hosts)
    )


def unmet_requirements(manifest: dict[str, Any], version: str, exemptions: Any) -> list[Unmet]:
    engines, peers = manifest.get("engines", {}), manifest.get("peerDependencies", {})
    if not isinstance(engines, dict):
        return [Unmet(("engines",), None)]
    if "dsh" in engines:
        wanted: dict[Route, Any] = {("engines", "dsh"): engines["dsh"]}
    elif not isinstance(peers, dict):
        return [Unmet(("peerDependencies",), None)]
    else:
        wanted = {
            ("peerDependencies", name): range
            for name, range in peers.items()
            if not isinstance(range, str)
            or (f"{name}-".startswith("@deepseek-ai/dsh-") and not re.fullmatch(r"workspace:[~^*]", range))
        }
    if malformed := [Unmet(route, None) for route, range in wanted.items() if not isinstance(range, str)]:
        return malformed
    plugin = f"{manifest.get('name')}@{manifest.get('version')}"
    hosts = mapping(exemptions).get(plugin, [])
    if is_exemption(plugin, hosts) and version in hosts:
        return []
    return [Unmet(route, range) for route, range in wanted.items() if not satisfies(version, range)]
