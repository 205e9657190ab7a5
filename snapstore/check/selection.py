"""Which rules a check reports."""

from typing import NamedTuple


def _names(pattern: str, rule: str) -> bool:
    return pattern in (rule, rule.partition("/")[0])


class Selection(NamedTuple):
    # Validators or rules; all if empty.
    select: tuple[str, ...] = ()
    # Validators or rules, each perhaps narrowed as RULE@PATH or RULE@PATH:LINE.
    ignore: tuple[str, ...] = ()

    def runs(self, validator: str) -> bool:
        chosen = not self.select or any(pattern.partition("/")[0] == validator for pattern in self.select)
        return chosen and validator not in self.ignore

    def reports(self, rule: str, path: str, line: int | None) -> bool:
        if self.select and not any(_names(pattern, rule) for pattern in (*self.select, "check", "boot")):
            return False
        ignored = (pattern.replace("\\", "/").partition("@") for pattern in self.ignore)
        return not any(
            _names(name, rule) and place in ("", path, f"{path}:{line}") for name, _, place in ignored
        )
