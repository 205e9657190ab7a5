"""Find a smallest set of changes that fails, in few trials."""

from bisect import bisect_left
from collections.abc import Callable, Sequence


def smallest_failing[Item](
    groups: Sequence[Sequence[Item]], fails: Callable[[list[Item]], bool], suspect_first: bool = False
) -> list[Item]:
    """Items of which none can be left out, the last in `groups` first. All of them together must fail.

    Each member costs a binary search for the shortest prefix that fails, so `fails` should remember its
    answers. The others in a group hang on its first item; it is split only if that one is innocent.
    """
    needed: list[Item] = []
    groups = list(groups)

    def prefix_fails(count: int) -> bool:
        return fails([*needed, *(item for group in groups[:count] for item in group)])

    while groups:
        if suspect_first and prefix_fails(1):
            groups = groups[:1]
        count = bisect_left(range(len(groups)), True, 1, key=prefix_fails)
        head, *rest = groups[count - 1]
        if fails([*needed, head]):
            return [*needed, head]
        groups, suspect_first = groups[: count - 1], False
        if rest:
            groups += [[item] for item in (head, *rest)]
        else:
            needed.append(head)
    return needed
