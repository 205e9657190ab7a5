"""A tool call of the agent, and what it would do to files."""

import os
import re
from importlib.util import find_spec
from pathlib import PurePath
from typing import Any, NamedTuple

from snapstore.composition.layout import CREDENTIALS, ENV, PROFILES
from snapstore.errors import SnapstoreError
from snapstore.guard.effects import Analysis, Effect, analyse, paths
from snapstore.guard.effects.model import Action, Language
from snapstore.report.masking import HIDDEN

SHELL: Language = "pwsh" if os.name == "nt" else "bash"
PARSERS = ("tree_sitter", *(f"tree_sitter_{name}" for name in ("bash", "powershell", "python", "javascript")))
# The host keeps these variables from the agent's shell, where they are therefore empty.
_WITHHELD = re.compile(r"^DSH_|KEY|PASSWORD|SECRET|TOKEN", re.IGNORECASE)
# File tools, the host's own and those of MCP servers, are known by a verb in their name.
_VERBS: dict[Action, str] = {
    "delete": "delete|remove|unlink|rm",
    "move": "move|rename",
    "write": "write|edit|editor|create|append|patch|replace|copy",
}
_SECRET_FILE = re.compile(rf"(?<!\w)({re.escape(CREDENTIALS)}|{re.escape(ENV)})\b")
_VALUE = re.compile(r"""(\w["']?(?:: +|=)["']?)[^\s"']+""")
_PATCHED_FILE = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+?)\s*$", re.MULTILINE)


class ToolCall(NamedTuple):
    name: str
    # As the model wrote them: not validated yet.
    arguments: dict[str, Any]
    workspace: str
    # The agent can move this one, so it frees nothing.
    cwd: str
    conversation: str = ""
    # True if the tool's shell lives on between calls.
    persistent: bool = False
    # The language of `run_code`.
    language: str = ""

    def text(self, *names: str) -> str:
        return next((v for name in names if isinstance(v := self.arguments.get(name), str)), "")

    @property
    def source(self) -> str:
        if self.name in ("bash", "pwsh", "run_code", "terminal_send"):
            return self.text("command", "code", "text")
        return " ".join(filter(None, [self.name, self.text("action"), self.text("target"), *self.paths]))

    @property
    def shown(self) -> str:
        """The source, for messages and records. In a file of secrets any value is one, whatever its name."""
        return _VALUE.sub(rf"\1{HIDDEN}", self.source) if _SECRET_FILE.search(self.source) else self.source

    @property
    def paths(self) -> list[str]:
        given = [self.arguments.get(name) for name in ("file_path", "path", "paths", "source")]
        words = [word for value in given for word in (value if isinstance(value, list) else [value])]
        return [word for word in words if word and isinstance(word, str)]

    @property
    def story(self) -> str:
        return self.text("reason", "justification", "description")

    @property
    def outlasts_its_result(self) -> bool:
        return bool(self.arguments.get("run_in_background") or re.search(r"(?<![&>|])&(?![&>])", self.source))


def parser_files() -> list[str]:
    specs = [find_spec(name) for name in PARSERS]
    if not all(specs):
        raise SnapstoreError(
            'the guard needs its parsers; install snapstore again with that extra: pip install ".[guard]"'
        )
    return [spec.origin for spec in specs if spec and spec.origin]


def shell_environment(home: str) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not _WITHHELD.search(name)}
    return kept | {"DSH_HOME": home, "DSH_SHELL": "1"}


def effect_on(action: Action, word: str, cwd: str, program: str) -> Effect:
    """The effect of a tool that takes a path literally. A folder is meant whole."""
    path = paths.real(os.path.expanduser(word), cwd, follow=action == "write")
    return Effect(action, str(path), action != "write" and paths.is_folder(path), program)


def own_delete(word: str, cwd: str, program: str) -> Effect:
    """Unlike rm, we take `link/`, as a shell completes it, for the link and not for its target."""
    return effect_on("delete", str(PurePath(word)), cwd, program)


def analyse_call(call: ToolCall, env: dict[str, str]) -> Analysis:
    if call.name in ("bash", "pwsh", "terminal_send"):
        shell: Language = "bash" if call.name == "bash" else "pwsh" if call.name == "pwsh" else SHELL
        cwd = os.path.join(call.cwd, call.text("workdir"))
        env = env | {"DSH_SESSION_ID": call.conversation}
        return analyse(call.source, shell, cwd, env, used=call.persistent or call.name == "terminal_send")
    if call.name == "run_code":
        # The tools that it calls come through the guard one by one.
        return analyse(call.source, "python" if call.language == "python" else "javascript", call.cwd, env)
    if call.name == "plugin_manager" and not call.text("action").startswith("list"):
        profiles = os.path.realpath(os.path.join(env["DSH_HOME"], PROFILES))
        return Analysis([Effect("write", profiles, True, call.name)], [], [call.source.split()])
    return Analysis([effect_on(action, word, call.cwd, call.name) for action, word in _touched(call)], [], [])


def _touched(call: ToolCall) -> list[tuple[Action, str]]:
    words = re.split(r"[\W_]+|(?=[A-Z])", call.name.rpartition("__")[2])
    for action, verbs in _VERBS.items():
        if call.text("command") != "view" and any(re.fullmatch(verbs, word.lower()) for word in words):
            found: list[tuple[Action, str]] = (
                [] if "copy" in words else [(action, path) for path in call.paths]
            )
            found += [("write", path) for path in [call.text("destination")] if path]
            for verb, path in _PATCHED_FILE.findall(call.text("patch", "input")):
                found.append(("delete" if verb == "Delete File" else "write", path))
            # The host drops `..` from the text, where the system would go through a link first.
            tidied = [(action, os.path.normpath(path)) for action, path in found if ".." in path]
            return found + tidied
    return []
