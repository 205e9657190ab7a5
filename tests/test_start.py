"""`start` with the real hosts."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from conftest import MANIFEST, PATCH, WEB, cli, contents, posix_only, write
from scripted_model import ScriptedModel

from snapstore.host.running import running_hosts

pytestmark = pytest.mark.usefixtures("hosts_that_run")
ON_LOOPBACK = ("web", "--host", "127.0.0.1", "--port", "0", "--no-open")
CODE = WEB + "node_modules/notes/index.js"
CRASHES = "export function apply() { setTimeout(() => { throw new Error('late') }, 300) }\n"


def wait_for(condition, child):
    deadline = time.monotonic() + 120
    while not condition():
        assert child.poll() is None and time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def serving(tmp_path):
    """Runs `start` until the web app is up; yields the process, and a function that gives its output."""

    @contextmanager
    def serve(*options):
        log = tmp_path / "start.log"
        with log.open("wb") as sink:
            command = [sys.executable, "-P", "-m", "snapstore", "start", *options, *ON_LOOPBACK]
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)
        try:
            wait_for(lambda: b"dsh web: http" in log.read_bytes(), child)
            yield child, lambda: log.read_text(errors="replace")
        finally:
            family = psutil.Process(child.pid).children(recursive=True) if child.poll() is None else []
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    # On Windows a venv's python.exe runs the real one, and so snapstore, as its child.
                    if process.cmdline()[1:] != command[1:]:
                        process.terminate()
            try:
                child.wait(60)
            finally:
                child.kill()

    return serve


def booted():
    return cli("list").stdout.count("booted")


def test_a_fault_that_stops_the_host_is_refused(host, home):
    write(home / PATCH, "[]\n- id: notes\n")
    before = contents(home)
    done = cli("start", *ON_LOOPBACK, code=1)
    assert f"{PATCH}:2" in done.stderr and done.stdout == ""
    assert contents(home) == before


def test_a_healthy_start_is_remembered(host, home, serving, tmp_path):
    write(home / PATCH, "- id: tool-tood\n  disabled: true\n")
    with serving() as (child, output):
        wait_for(booted, child)
        assert "tool-tood" in output()
        family = {process.pid for process in psutil.Process(child.pid).children(recursive=True)}
        assert set(running_hosts(str(home))) & family and not running_hosts(str(tmp_path))


@posix_only
@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGTERM, 0), (signal.SIGHUP if os.name != "nt" else 0, 129)]
)
def test_signals_and_the_exit_code_pass_through(new_host, home, serving, number, code):
    with serving("--rollback") as (child, _):
        wait_for(booted, child)
        child.send_signal(number)
        assert child.wait(60) == code
    assert not running_hosts(str(home))


def test_what_starts_no_profile_is_only_passed_on(new_host, home):
    write(home / PATCH, "broken: [")
    assert cli("start", "--", "--version").stdout.strip() == "0.2.1-rc.2"


def test_stdout_is_the_hosts_alone(new_host, home):
    write(home / "cordis.patch.yml", "- id: tool-tood\n  disabled: true\n")
    done = cli("start", "sdk")
    assert done.stdout == "" and "tool-tood" in done.stderr


def test_a_failed_start_rolls_back_and_retries(host, home, serving):
    cli("snapshot")
    good = (home / CODE).read_text()
    write(home / CODE, CRASHES)
    assert "boot/crash" in cli("start", *ON_LOOPBACK, code=1).stderr
    assert (home / CODE).read_text() == CRASHES
    with serving("--rollback") as (child, output):
        wait_for(lambda: "dsh web: http" in output().partition("Starting again")[2], child)
    assert (home / CODE).read_text() == good


def test_a_refused_start_rolls_back_too(new_host, home, serving):
    cli("snapshot")
    good = (home / MANIFEST).read_text()
    write(home / MANIFEST, good[:-9])
    with serving("--rollback"):
        assert (home / MANIFEST).read_text() == good


def test_a_hanging_host_is_ended_and_rolled_back(new_host, home, serving, monkeypatch):
    cli("snapshot")
    cli("check", "--boot")
    write(home / CODE, "export const apply = () => new Promise(() => {})\n")
    monkeypatch.setenv("SNAPSTORE_BOOT_TIMEOUT", "5")
    with serving("--rollback") as (_, output):
        assert "boot/hang" in output() and "Starting again" in output()


def test_wrong_arguments_cause_no_rollback(new_host, home):
    cli("snapshot")
    write(home / PATCH, "[]\n")
    assert "left as it is" in cli("start", "--rollback", *ON_LOOPBACK, "--nonsense", code=1).stderr
    assert (home / PATCH).read_text() == "[]\n"


def test_safe_mode_keeps_keys_and_data_and_changes_no_profile(host, home, serving, tmp_path):
    ran, seen = tmp_path / "ran", tmp_path / "seen"
    write(home / CODE, f"import fs from 'node:fs'; fs.writeFileSync({json.dumps(str(ran))}, '')")
    write(home / MANIFEST, "{")
    write(home / "cordis.patch.yml", "- insert: [{id: extra, name: notes}]\n")
    write(home / ".credentials.yaml", "DEEPSEEK_API_KEY: real-key\n")
    write(home / "settings.yaml", "ui-theme:\n  preference: dark\n")
    write(home / PATCH, "- id: tools\n  disabled: true\n- id: tool-todo\n  disabled: !!js 1 + 1 == 2\n")
    spy = f"""import fs from 'node:fs'
        export const inject = ['credentials']
        export async function apply(ctx) {{
          const todo = [...ctx.get('loader').entries()].find(entry => entry.options.id === 'tool-todo')
          const key = await ctx.credentials.resolve('DEEPSEEK_API_KEY')
          fs.mkdirSync(process.env.DSH_HOME + '/attachments', {{recursive: true}})
          fs.writeFileSync({json.dumps(str(seen))}, JSON.stringify([key, todo.disabled]))
        }}"""
    write(tmp_path / "spy.mjs", spy)
    write(
        layer := tmp_path / "spy.yml", json.dumps([{"insert": [{"name": (tmp_path / "spy.mjs").as_uri()}]}])
    )
    before = contents(home / "profiles")
    with serving("--safe", "--patch", str(layer), "--profile") as (_, output):
        assert "entry for tools" in output()
    key, override_applies = json.loads(seen.read_text())
    assert "real-key" in str(key) and override_applies and not ran.exists()
    assert contents(home / "profiles") == before and (home / "settings.yaml").exists()
    assert (home / "attachments").is_dir() and (home / "storages").is_dir()
    assert not booted()


def test_start_needs_a_host(home):
    assert "--dsh" in cli("start", code=2).stderr


def test_a_headless_task_runs_and_counts_as_a_start(host, make_home, monkeypatch, tmp_path):
    def no_tools():
        yield from ()

    make_home()
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-example")
    with ScriptedModel(no_tools()) as model:
        monkeypatch.setenv("DEEPSEEK_BASE_URL", model.url)
        # The Windows build cannot load its native modules from a current folder on another drive than C.
        assert "Done." in cli("start", "headless", "say hello", cwd=tmp_path).stdout
    assert "booted" in cli("--format", "json", "list").stdout


@posix_only
def test_ctrl_c_reaches_the_host_once(new_host, make_home, tmp_path):
    import pty

    count = tmp_path / "count"
    code = f"""import fs from 'node:fs'
        export function apply(ctx) {{
          process.on('SIGINT', () => fs.appendFileSync({json.dumps(str(count))}, String(process.stdin.isTTY)))
          ctx.effect(() => () => new Promise(done => setTimeout(done, 500)))
        }}"""
    make_home(package={"notes": {"code": code}})
    keyboard, terminal = pty.openpty()

    def take_terminal():
        os.login_tty(terminal)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-P", "-m", "snapstore", "start", *ON_LOOPBACK]
    with subprocess.Popen(command, preexec_fn=take_terminal) as child, open(keyboard, "rb") as screen:
        os.close(terminal)
        assert any(b"dsh web: http" in line for line in screen)
        os.write(keyboard, b"\x03")
        assert child.wait(60) == 130
    assert count.read_text() == "true"
