"""The trial boots of one search. No state is started twice, and the store remembers each result."""

import re
from functools import partial

from snapstore.host.installed import Host
from snapstore.operations.bisect.base import Base
from snapstore.operations.boot import Boot, to_boot
from snapstore.operations.boot.run import try_profiles
from snapstore.operations.boot.state import bring_to_state
from snapstore.operations.context import Context
from snapstore.operations.states import states_of


def causes(boot: Boot) -> set[tuple[str, str]]:
    """Without lines and ports, which differ from trial to trial."""
    causes = (finding for finding in boot.findings if finding.rule != "boot/waiting")
    return {(finding.rule, re.sub(r"(?<=:)\d+", "", finding.message)) for finding in causes}


class Trials:
    def __init__(self, context: Context, host: Host, profile: str) -> None:
        self.context, self.host, self.profile = context, host, profile
        self.results: dict[bytes, Boot] = {}

    def boot(self, base: Base, tree: bytes) -> Boot:
        if tree not in self.results:
            context, prefix = self.context, f"boot {len(self.results) + 1}: "
            prepare = partial(bring_to_state, context, base.present, tree, base.scope)
            verdicts = try_profiles(
                self.host,
                context.home,
                [self.profile],
                lambda text: context.progress(prefix + text),
                prepare=prepare,
                lazy=False,
            )
            self.results[tree] = boot = to_boot(verdicts)
            with context.session() as session:
                session.states.record_boots(states_of(session.trees, tree), self.host.version, boot.started)
                session.store.commit()
        return self.results[tree]
