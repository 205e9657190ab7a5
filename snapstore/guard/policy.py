"""The zones and settings in force for one home, and what they say of a call."""

from collections.abc import Mapping
from typing import Any

from snapstore.guard import wording
from snapstore.guard.calls import ToolCall, analyse_call, parser_files, shell_environment
from snapstore.guard.meter import Reading
from snapstore.guard.settings import Settings, read_settings
from snapstore.guard.verdict import DENY, Need, Objection, Verdict, judge
from snapstore.guard.zones import Zones
from snapstore.operations.context import Context


class Policy:
    def __init__(self, context: Context, *adjustments: Mapping[str, Any], host: str = "") -> None:
        """`adjustments` go on top of the config file, in order. `host` is where the host is installed."""
        self.context, self._adjustments = context, adjustments
        self._host = host or (context.host.location if context.host else "")
        self.environment = shell_environment(context.home)

    def settings(self) -> Settings:
        """Read anew each time, so that an edit of the config file needs no restart."""
        settings = read_settings()
        for changes in self._adjustments:
            settings = settings.adjusted(changes, "the guard's options")
        return settings

    def zones(self, workspace: str = "") -> Zones:
        return Zones(self.context.home, self.context.store_folder, self._host, self.settings(), workspace)

    def explain(self, command: str, shell: str, cwd: str) -> Verdict:
        """The verdict on a command at the start of a conversation. Nothing is run or recorded."""
        parser_files()
        call, zones = ToolCall(shell, {"command": command}, cwd, cwd), self.zones(cwd)
        verdict = judge(analyse_call(call, self.environment), command, zones)
        fits = verdict.decision == DENY or Reading().has_room(verdict.size, zones.settings)
        return verdict if fits else verdict.tightened(meter_objection(Reading(), zones.settings, ""))


def meter_objection(reading: Reading, settings: Settings, conversation: str) -> Objection:
    return Objection(wording.over_limit(reading, settings), Need("meter", conversation))
