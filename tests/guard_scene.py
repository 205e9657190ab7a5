"""A scratch user with a DSH home and a workspace, and three ways to use the guard there.

Tests import this before pytest loads it as a plugin: PYTEST_DONT_REWRITE
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import cli
from scripted_model import ScriptedModel

from snapstore.guard import tools
from snapstore.guard.calls import ToolCall
from snapstore.guard.gate import Gate, ThreadContext
from snapstore.guard.policy import Policy

FILES = {
    ".dsh/profiles/web/package.json": json.dumps(
        {"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"]}}}
    ),
    ".dsh/profiles/web/cordis.patch.yml": "[]\n",
    ".dsh/profiles/web/node_modules/plugin/index.js": "",
    ".dsh/profiles/web/plugins/mine.mjs": "",
    "notes.txt": "my notes",
    "Documents/thesis.txt": "chapter one",
    "work/a.txt": "a" * 100,
    "work/b.txt": "b" * 200,
    "work/build/out.o": "o" * 1000,
    "work/build/deep/more.o": "m" * 24,
    "work/src/main.py": "pass",
}


def bash(command):
    return "bash", {"command": command, "description": "Tidy up"}


def id_after(words, text):
    found = re.search(rf"{words} ([0-9a-f]{{8,}})", str(text))
    assert found, text
    return found[1]


class Scene:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.user = self.root / "user"
        self.home, self.work, self.store = self.user / ".dsh", self.user / "work", self.root / "store"
        self.layer = self.home / "profiles/web/cordis.patch.yml"
        for name, text in FILES.items():
            (self.user / name).parent.mkdir(parents=True, exist_ok=True)
            (self.user / name).write_bytes(text.encode())
        folders = {
            "HOME": self.user,
            "USERPROFILE": self.user,
            "DSH_HOME": self.home,
            "SNAPSTORE_DIR": self.store,
        }
        folders["SNAPSTORE_CONFIG"] = self.root / "config.toml"
        self.variables = {name: str(folder) for name, folder in folders.items()}

    def configure(self, **settings):
        lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
        (self.root / "config.toml").write_text("\n".join(["[guard]", *lines]), "utf-8")

    def run(self, *arguments, exits=0):
        """As the human, in a terminal."""
        done = cli(*arguments, code=exits, cwd=self.work, env=os.environ | self.variables)
        return json.loads(done.stdout) if "json" in arguments else done.stdout + done.stderr

    def turn(self, dsh, script, *options, variables=(), **model_options):
        """As the agent, in a real host."""
        with ScriptedModel(script, **model_options) as model:
            env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
            env |= self.variables | {"DEEPSEEK_BASE_URL": model.url, "DEEPSEEK_API_KEY": "scripted"}
            env |= {
                "DSH_TELEMETRY_DISABLED": "1",
                "DSH_PERMISSION_MODE": "danger-full-access",
                **dict(variables),
            }
            argv = [dsh, "--profile", "headless", *options, "Clean the build folder"]
            done = subprocess.run(
                argv, cwd=self.work, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=180
            )
        assert model.finished and not done.returncode, done.stderr.decode()


class Agent:
    """Calls the gate without a host. `answers` maps a question to its answer, or to a function."""

    def __init__(self, scene, conversation="first"):
        self.scene, self.conversation = scene, conversation
        self.context = ThreadContext()
        self.gate = Gate(Policy(self.context))
        self.answers, self.asked = {}, []

    def _host(self, question, **details):
        self.asked.append(details)
        answer = self.answers.get(question)
        return answer() if callable(answer) else answer

    def _call(self, name, arguments):
        return ToolCall(name, arguments, str(self.scene.work), str(self.scene.work), self.conversation)

    def propose(self, name, arguments):
        return self.gate.before(self._call(name, arguments), self._host)

    def tool(self, name, **arguments):
        return tools.run(self.gate, self._call(name, arguments), self._host)

    def used(self):
        return self.gate.meter(self.conversation).read().bytes


@pytest.fixture
def scene(tmp_path, monkeypatch):
    scene = Scene(tmp_path)
    for name, value in scene.variables.items():
        monkeypatch.setenv(name, value)
    return scene


@pytest.fixture
def agent(scene):
    return Agent(scene)
