"""Write rules.md from the validators. A test fails while the page is out of date."""

from pathlib import Path

from snapstore.check.registry import all_validators
from snapstore.operations.explain import explanations

PAGE = Path(__file__).with_name("rules.md")
INTRODUCTION = """# Rules

`snapstore explain RULE` prints the same text.
`python docs/generate_rules.py` writes this page from the validators.
"""


def page() -> str:
    summaries = {
        each.name: each.module.__doc__.partition("\n\n")[0] for each in all_validators() if each.built_in
    }
    summaries |= {
        "check": "Faults of the check itself.",
        "boot": "What `check --boot` finds by starting the host.",
    }
    sections = [
        f"## {name}\n\n{summary}\n\n| Rule | Meaning |\n|---|---|\n"
        + "".join(
            f"| `{rule}` | {text.replace('|', chr(92) + '|')} |\n"
            for rule, text in explanations(name).items()
        )
        for name, summary in summaries.items()
    ]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
