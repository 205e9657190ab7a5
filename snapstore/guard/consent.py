"""Get a human's yes, or deny the call in words that tell the agent what to do next."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from snapstore.errors import Refused, SnapstoreError
from snapstore.guard import wording
from snapstore.guard.approvals import LIFE_SECONDS, Approvals
from snapstore.guard.calls import ToolCall
from snapstore.guard.verdict import DENY, Verdict
from snapstore.operations.context import Context

# Puts a question to the host, by name, and waits. None means that there was no answer.
Host = Callable[..., Any]
_MOST_REMEMBERED = 10_000


class Denied(Refused):
    """The message is for the agent."""


def record(context: Context, action: str, detail: str) -> None:
    """Each part of `detail` is masked already. Masked as one line, a secret would hide the parts after it."""
    with context.session() as session:
        session.store.journal.add(action, detail)
        session.store.commit()


def _entry(call: ToolCall, verdict: Verdict) -> str:
    return f"{wording.command(call.shown, 600)} | {verdict.tier} | {wording.consequence(verdict)}"


class Consent:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.approvals = Approvals(context.store_folder)
        self._denials: Counter[int] = Counter()

    def deny(self, call: ToolCall, verdict: Verdict, *ways: str) -> Denied:
        if len(self._denials) > _MOST_REMEMBERED:
            self._denials.clear()
        # By target, so that reaching the same files another way counts as a repeat.
        key = hash((call.conversation, *(verdict.targets or [verdict.fingerprint])))
        self._denials[key] += 1
        why = wording.consequence(verdict)
        # A denial stands even if it cannot be written down.
        with suppress(SnapstoreError, OSError):
            record(self._context, "guard-deny", _entry(call, verdict))
        ways = ways or tuple(objection.way for objection in verdict.objections if not objection.need)
        return Denied(wording.denial(call.shown, why, ways, self._denials[key]))

    def obtain(self, call: ToolCall, verdict: Verdict, host: Host) -> None:
        """Return only if a human has lifted every objection."""
        if verdict.decision == DENY:
            raise self.deny(call, verdict)
        if not verdict.needs:
            return
        if used := self.approvals.use(verdict.needs):
            record(self._context, "guard-approved", f"by {', '.join(used)} | {_entry(call, verdict)}")
        else:
            self.ask(call, verdict, host)

    def ask(self, call: ToolCall, verdict: Verdict, host: Host) -> None:
        """Use the host's prompt. Where it has none, leave a request for the terminal, and deny for now."""
        computed = f"The call is {wording.command(call.shown, 600)}\n{wording.consequence(verdict)}"
        answer = host("approval", reason=wording.prompt(computed, call.story), seconds=LIFE_SECONDS)
        if answer == "allowed-once":
            record(self._context, "guard-approved", f"at the host's prompt | {_entry(call, verdict)}")
        elif answer == "rejected":
            raise self.deny(call, verdict, "The user said no. Leave it as it is.")
        else:
            request = self.approvals.add(verdict.needs, computed, wording.line(call.story, 400))
            raise self.deny(call, verdict, wording.how_to_approve(request.id))
