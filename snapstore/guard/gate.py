"""What happens before a tool call and after it: judge, meter, ask, keep a copy; then refund and check."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from snapstore.errors import SnapstoreError
from snapstore.guard import switch, trash, wording
from snapstore.guard.calls import ToolCall, analyse_call
from snapstore.guard.consent import Consent, Host, record
from snapstore.guard.effects import Analysis, Effect
from snapstore.guard.meter import Meter
from snapstore.guard.policy import Policy, meter_objection
from snapstore.guard.review import review
from snapstore.guard.settings import Settings
from snapstore.guard.sizes import Size, measure
from snapstore.guard.verdict import DENY, Objection, Verdict, is_harmless, judge
from snapstore.operations.context import Context
from snapstore.operations.snapshot import take_snapshot


class ThreadContext(Context, threading.local):
    """A context lends its open session to whoever asks, so each thread needs a context of its own."""


class Receipt(NamedTuple):
    """What was done before a call. The shim holds it, so it outlives a restart of this process."""

    conversation: str
    time: float
    trash: str
    snapshot: str
    # What the meter was charged for, and in which round; empty if nothing can be refunded.
    charged: list[Effect]
    round: float

    @staticmethod
    def from_json(fields: list[Any]) -> Receipt:
        receipt = Receipt(*fields)
        return receipt._replace(charged=[Effect(*effect) for effect in receipt.charged])


class Gate:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.context = policy, policy.context
        self.consent = Consent(self.context)

    def meter(self, conversation: str) -> Meter:
        return Meter(self.context.store_folder, conversation)

    def is_plain(self, call: ToolCall) -> bool:
        """True for a call that `before` would pass untouched. It never waits for a lock or a human."""
        if is_harmless(analysis := analyse_call(call, self.policy.environment), call.source):
            return True
        if any(effect.action != "write" or effect.is_by_git for effect in analysis.effects):
            return False
        return not judge(analysis, call.source, self.policy.zones(call.workspace)).objections

    def before(self, call: ToolCall, host: Host) -> Receipt | None:
        """Raise Denied, or return what `settle` needs once the call has run."""
        if not switch.is_on(self.context):
            return None
        return self.admit(call, lambda: analyse_call(call, self.policy.environment), host)

    def admit(
        self, call: ToolCall, analyse: Callable[[], Analysis], host: Host, raw: bool = True
    ) -> Receipt | None:
        if is_harmless(analysis := analyse(), call.source):
            return None
        zones = self.policy.zones(call.workspace)
        settings, verdict = zones.settings, judge(analysis, call.source, zones, raw)
        if not (verdict.objections or verdict.lost):
            return None
        if settings.review and verdict.decision != DENY:
            verdict = review(verdict, call.source, call.story, wording.consequence(verdict), host)
        if verdict.decision == DENY:
            raise self.consent.deny(call, verdict)

        meter, charged, round = self.meter(call.conversation), verdict, None
        paths = [effect.path for effect in verdict.lost]
        if paths and (round := meter.charge(verdict.size, paths, settings)) is None:
            verdict = verdict.tightened(meter_objection(meter.read(), settings, call.conversation))
        try:
            self.consent.obtain(call, verdict, host)
            if verdict.needs or settings.review:
                self._confirm_unchanged(call, verdict, judge(analyse(), call.source, zones, raw))
            entry, snapshot = self._prepare(call, verdict, settings)
        except BaseException:
            if round is not None:
                meter.refund(charged.size, paths, round)
            raise
        if paths and round is None:
            meter.reset()
        refundable = [] if round is None or call.outlasts_its_result else list(verdict.lost)
        return Receipt(call.conversation, time.time(), entry, snapshot, refundable, round or 0)

    def _confirm_unchanged(self, call: ToolCall, asked: Verdict, now: Verdict) -> None:
        """An answer can take minutes, in which a wildcard may come to match other files."""
        if now.decision == DENY or not ({*now.lost} <= {*asked.lost} and {*now.needs} <= {*asked.needs}):
            changed = Objection("Its targets changed while the answer was awaited.", None, "Repeat the call.")
            raise self.consent.deny(call, now.tightened(changed))

    def _prepare(self, call: ToolCall, verdict: Verdict, settings: Settings) -> tuple[str, str]:
        """Make the call undoable. Return the ids of the trash entry and the snapshot."""
        entry, snapshot, cause = "", "", wording.command(call.shown, 200)
        try:
            if verdict.edits_composition:
                snapshot = take_snapshot(self.context, f"before {wording.line(call.shown, 60)}", "guard").id
            if lost := [effect for effect in verdict.lost if os.path.lexists(effect.path)]:
                entry = trash.keep_copy(self.context, lost, verdict.size, cause, settings).id
                record(
                    self.context, "guard-delete", f"trash {entry}, {wording.amount(verdict.size)} | {cause}"
                )
        except (SnapstoreError, OSError) as error:
            failure = Objection(f"No copy could be kept first: {error}", None, "Tell the user.")
            raise self.consent.deny(call, verdict.tightened(failure)) from error
        return entry, snapshot

    def settle(self, receipt: Receipt) -> str:
        """Refund what is still there, and return what the agent should know."""
        # A file that the command deleted and then made anew does not count as still there.
        left = measure(receipt.charged, older_than=receipt.time)
        if left.files:
            spared = [e.path for e in receipt.charged if measure([e], older_than=receipt.time).files]
            self.meter(receipt.conversation).refund(Size(left.files, left.bytes), spared, receipt.round)
        notes = []
        if receipt.trash:
            notes.append(
                f"snapstore kept a copy in the trash; safety_undo with id {receipt.trash} brings it back."
            )
        if receipt.snapshot:
            report = self.context.check_home()
            record(
                self.context, "guard-check", f"{len(report.errors)} errors after snapshot {receipt.snapshot}"
            )
            notes.append(wording.findings(report))
            if not report.ok:
                notes.append(f"Mend this now, or call safety_restore with id {receipt.snapshot}.")
        return "\n".join(notes)
