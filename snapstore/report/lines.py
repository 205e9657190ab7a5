"""The pieces that text reports are made of. Whoever prints a line escapes its control characters."""

import time

# Text, or text with the name of a colour.
Line = str | tuple[str, str]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def size(number: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if number < 1024 or unit == "GiB":
            break
        number /= 1024
    return f"{number:.{0 if unit == 'B' else 1}f} {unit}"
