"""The host's version gate: which of a plugin's requirements a host version fails."""

import re
from functools import cache
from typing import Any, NamedTuple

from snapstore.composition.parsed import Route, mapping


class Unmet(NamedTuple):
    route: Route
    # None where the requirement is malformed, which the host also refuses.
    range: str | None


def _comparators(alternative: str) -> list[Any]:
    """The library predates node-semver 7, where a bound that is implied, not written, ends in `-0`."""
    import nodesemver

    comparators = []
    for comparator in nodesemver.make_range(alternative, False).set[0]:
        operator, bound = comparator.operator, comparator.value.lstrip("<>=")
        written = re.search(rf"{re.escape(operator)}\s*v?{re.escape(bound)}", alternative)
        if operator == "<":
            implied = not written
        else:
            whole = re.search(rf"(?<![\d.]){re.escape(bound)}(?![\d.])", alternative)
            widened = " - " in alternative or (
                bound.startswith("0.") and re.search(rf"\^\s*v?{bound}", alternative)
            )
            implied = operator == ">=" and bool(widened or not whole)
        if implied and "-" not in bound:
            comparator = nodesemver.make_comparator(f"{operator}{bound}-0", False)
        comparators.append(comparator)
    return comparators


@cache
def satisfies(version: str, wanted: str) -> bool:
    """npm's `semver.satisfies` with `includePrerelease`."""
    if not wanted.strip() or len(wanted) > 1000:
        return False
    try:
        alternatives = [_comparators(" ".join(part.split())) for part in wanted.split("||")]
    except (ValueError, TypeError):
        return False
    return any(all(comparator.test(version) for comparator in comparators) for comparators in alternatives)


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
    exempted = mapping(exemptions).get(f"{manifest.get('name')}@{manifest.get('version')}")
    if isinstance(exempted, list) and version in exempted and all(map(_is_exact, exempted)):
        return []
    return [Unmet(route, range) for route, range in wanted.items() if not satisfies(version, range)]


def _is_exact(version: Any) -> bool:
    return isinstance(version, str) and bool(re.fullmatch(r"\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?", version))
