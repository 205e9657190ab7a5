"""Whole turns of the real hosts, driven by a scripted model."""

import json

import psutil
import pytest
from conftest import HOSTS, posix_only
from guard_scene import bash, id_after

pytest_plugins = ["guard_scene"]
pytestmark = posix_only
# Stands for the human at the host's prompt, who reads each question and says yes only to the first two.
ANSWERER = """import { appendFileSync } from 'node:fs'
let asked = 0
export const apply = (ctx) => ctx.on('approval/request', async ({ reason }) => {
  appendFileSync(new URL('asked.txt', import.meta.url), reason)
  return asked++ > 1 ? 'rejected' : 'allowed-once'
})"""


@pytest.fixture
def guarded(scene, host):
    scene.run("guard", "install", "--no-boot")
    return scene


def test_deleting(guarded, host):
    def script():
        assert "hello" in (yield bash("echo hello"))
        assert "safe_delete" in (yield bash("rm -rf build"))
        assert "workspace root" in (yield "safe_delete", {"path": "."})
        id = id_after("id", (yield "safe_delete", {"path": "build"}))
        assert not (guarded.work / "build").exists() and id in (yield "safety_trash", {})
        yield "safety_undo", {"id": id}
        assert (guarded.work / "build/out.o").exists()

        id = id_after("id", (yield bash("rm a.txt")))
        assert not (guarded.work / "a.txt").exists()
        guarded.run("undo", id)
        assert (guarded.work / "a.txt").read_text() == "a" * 100

        id = id_after("allow", (yield bash("rm ~/notes.txt")))
        assert "for a human" in (yield bash(f"snapstore allow {id}"))
        assert "Tidy up" in guarded.run("approvals") and (guarded.user / "notes.txt").exists()
        guarded.run("allow", id)
        yield bash("rm ~/notes.txt")
        assert not (guarded.user / "notes.txt").exists()

        guarded.configure(meter_files=5)
        results = yield [bash("rm a.txt"), bash("rm b.txt")]
        assert ["Already gone" in result for result in results] == [False, True]
        assert "5 files" in (yield "safety_status", {})

        guarded.run("guard", "off")
        yield bash("rm -rf build")
        assert not (guarded.work / "build").exists()
        guarded.run("guard", "on")
        assert "denied" in (yield bash("rm -rf src"))

    guarded.turn(host, script())


def test_editing_the_composition(guarded, host):
    def script():
        edit = "write", {"file_path": str(guarded.layer), "content": "- id: [oops\n"}
        assert "no errors" in (yield "safety_check", {})
        assert "Saved" in (yield "safety_snapshot", {"label": "first"})
        yield "read", {"file_path": str(guarded.layer)}
        assert "protected" in (yield edit) and guarded.layer.read_text() == "[]\n"
        guarded.run("allow", "--path", guarded.layer, "--kind", "write")
        result = yield edit
        assert "profiles/web/cordis.patch.yml:" in result and "1 error" in result
        restore = "safety_restore", {"id": id_after("id", result)}
        guarded.run("allow", id_after("allow", (yield restore)))
        assert "no errors" in (yield restore) and guarded.layer.read_text() == "[]\n"
        assert "guard-approved" in (yield "safety_journal", {})

    guarded.turn(host, script())


def test_asking_in_advance(guarded, host):
    def script():
        ask = "safety_ask", {"path": "~/notes.txt", "kind": "delete", "reason": "It is stale"}
        id = id_after("allow", (yield ask))
        assert "It is stale" in guarded.run("approvals")
        guarded.run("allow", id)
        # The denial tells the agent to repeat the call, which must not spend the approval.
        assert "has approved" in (yield ask)
        assert "trash" in (yield bash("rm ~/notes.txt")) and not (guarded.user / "notes.txt").exists()
        assert "Nothing is waiting" in guarded.run("approvals")
        assert "the user's home" in (yield "safety_ask", {"path": "~", "kind": "delete", "reason": "All"})

    guarded.turn(host, script())


def test_the_hosts_prompt_and_model(guarded, host):
    (guarded.root / "answerer.mjs").write_text(ANSWERER)
    row = {"id": "answerer", "name": (guarded.root / "answerer.mjs").as_uri()}
    (patch := guarded.root / "patch.yml").write_text(
        json.dumps(
            [
                {"insert": [row]},
                {"id": "approval", "config": {"policy": "ask"}},
                {"id": "permission", "disabled": True},
            ]
        )
    )

    def reviewer(request):
        case = json.dumps(request)
        intended = "Clean the build folder" in case and "out.o" in case
        return json.dumps({"intended": intended, "in_scope": True, "dangerous": False})

    def script():
        ask = {"path": "~/notes.txt", "kind": "delete", "reason": "It is stale"}
        assert "approved" in (yield "safety_ask", ask)
        yield bash("rm ~/notes.txt")
        assert not (guarded.user / "notes.txt").exists()
        yield bash("rm ~/.dsh/profiles/web/plugins/mine.mjs")
        assert not (guarded.layer.parent / "plugins/mine.mjs").exists()
        assert "1 file" in (guarded.root / "asked.txt").read_text()
        assert "said no" in (yield bash("rm ~/Documents/thesis.txt"))
        guarded.configure(review=True)
        assert "not what the user asked for" in (yield bash("rm src/main.py"))
        assert "trash" in (yield bash("rm build/out.o"))

    guarded.turn(host, script(), "--patch", str(patch), side_answer=reviewer)


def test_the_process_is_restarted_and_until_then_nothing_changes(guarded, host):
    python = guarded.root / "python"
    layer = guarded.home / "cordis.patch.yml"
    real = next(line for line in layer.read_text().splitlines() if "python:" in line).split(": ")[1]
    python.write_text(f'#!/bin/sh\nexec {real} "$@"\n')
    python.chmod(0o755)
    layer.write_text(layer.read_text().replace(real, str(python)))

    def script():
        # Only descendants of this test, which it started through the host.
        [server] = [p for p in psutil.Process().children(True) if "snapstore.guard.server" in p.cmdline()]
        python.rename(guarded.root / "away")
        server.kill()
        assert "guard/cannot-run" in guarded.run("check", exits=1)
        assert "could not judge" in (yield bash("touch made")) and not (guarded.work / "made").exists()
        assert "aaaa" in (yield "read", {"file_path": "a.txt"})
        (guarded.root / "away").rename(python)
        yield bash("touch made")
        assert (guarded.work / "made").exists() and "safe_delete" in (yield bash("rm -r build"))

    guarded.turn(host, script())


def test_code_mode(guarded, host):
    def code(text):
        return "run_code", {"code": text, "description": "Tidy up"}

    def script():
        remove = "(await import('node:fs')).rmSync('build', {recursive: true})"
        assert "safe_delete" in (yield code(remove))
        assert "safe_delete" in (
            yield code("return tools.bash({command: 'rm -r build', description: 'Tidy'})")
        )
        yield code("return tools.bash({command: 'rm a.txt', description: 'Tidy'})")
        assert len(guarded.run("trash", "--format", "json")["entries"]) == 1

    guarded.turn(
        host, script(), variables={"DSH_TOOLS_MODE": "code" if host == HOSTS["0.1.0-rc.8"] else "ptc"}
    )


def test_a_shell_that_lives_on_has_no_known_folder(guarded, host):
    names = ("terminal", "terminal-bash", "tool-bash-persistent")
    rows = [{"id": name, "name": f"@deepseek-ai/dsh-{name}"} for name in names]
    (patch := guarded.root / "patch.yml").write_text(
        json.dumps([{"id": "tool-bash", "disabled": True}, {"insert": rows}])
    )

    def script():
        assert "not known in advance" in (yield "bash", {"command": "rm notes.txt"})

    guarded.turn(host, script(), "--patch", str(patch))
