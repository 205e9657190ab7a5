"""What each rule means."""

from snapstore.check.registry import all_rules
from snapstore.errors import SnapstoreError
from snapstore.operations.boot import RULES


def explanations(name: str | None = None) -> dict[str, str]:
    """Of every rule, or of one rule or validator."""
    rules = all_rules() | {f"boot/{rule}": text for rule, text in RULES.items()}
    if not (
        found := {rule: text for rule, text in rules.items() if name in (None, rule, rule.partition("/")[0])}
    ):
        raise SnapstoreError(f"there is no validator or rule {name!r}; `snapstore explain` lists them")
    return found
