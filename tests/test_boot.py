"""The trial boot, on both real hosts."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
from conftest import IN_BOX, MANIFEST, PATCH, WEB, cli, cli_json, contents, posix_only, write

from snapstore.host.arguments import read_arguments
from snapstore.operations.boot import trial_boot, trial_of_state
from snapstore.operations.boot.dummies import Dummies

pytestmark = pytest.mark.usefixtures("hosts_that_run")
NOTES = WEB + "node_modules/notes/"
THROWS = "export function apply() { throw new Error('no database') }\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Where trials go. Every test must leave it empty."""
    (folder := tmp_path / "tmp").mkdir()
    for name in ("TMPDIR", "TEMP", "TMP"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    yield folder
    assert not list(folder.glob("snapstore-*"))


def plugin(body, head=""):
    imports = "import fs from 'node:fs'; import net from 'node:net'; import os from 'node:os'\n"
    return {"code": f"{imports}{head}\nexport async function apply(ctx, config) {{ {body} }}\n"}


def faults(boot):
    return [(finding.rule, f"{finding.path}:{finding.line}") for finding in boot.findings]


def scan(snapstore):
    with snapstore.session() as session:
        tree = session.scan(snapstore.scope, keep=True)
        session.store.commit()
        return tree


def has_ended(pid):
    try:
        psutil.Process(pid).wait(0.5)
    except psutil.TimeoutExpired:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        pass
    return True


def test_every_kind_of_profile_starts_and_the_home_is_untouched(host, home, snapstore):
    write(home / "profiles/lab/package.json", json.dumps({"dsh": {"profile": {"bundles": IN_BOX[:1]}}}))
    profiles = ["web", "headless", "lab", *["sdk"] * ("@deepseek-ai/dsh-sdk-app" in snapstore.host.bundles)]
    before = contents(home)
    assert trial_boot(snapstore, profiles) == ([], [], dict.fromkeys(profiles, True))
    assert contents(home) == before


def test_a_failed_row_is_placed_and_its_message_has_no_secret(host, make_home):
    make_home(
        package={"notes": plugin("throw new Error(`no database for ${config.token} \\x1b[2J`)")},
        patch="- id: notes\n  config:\n    token: hunter2hunter2\n",
    )
    output = cli("check", "--boot", code=1).stdout
    assert "boot/row-failed" in output and "no database" in output and f"{NOTES}cordis.patch.yml:2" in output
    assert "hunter2" not in output and "\x1b" not in output
    assert "broken" in cli("snapshot").stdout


def test_the_cause_is_told_from_the_rows_that_wait(host, make_home, snapstore):
    make_home(
        package={"notes": plugin("", "export const inject = ['tools']")},
        patch="- id: tools\n  disabled: true\n",
    )
    cause, *rest = faults(trial_boot(snapstore, ["web"]))
    assert cause == ("boot/missing-service", f"{PATCH}:2")
    assert ("boot/waiting", f"{NOTES}cordis.patch.yml:2") in rest
    assert {rule for rule, _ in rest} == {"boot/waiting"}


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        ("ctx.get('loader').await().then(() => setTimeout(() => { throw new Error('late') }, 300))", "crash"),
        ("ctx.get('loader').await().then(() => setTimeout(() => process.exit(0), 300))", "crash"),
        ("ctx.get('loader').await().then(() => setTimeout(() => { for (;;); }, 300))", "hang"),
        ("await new Promise(() => {})", "hang"),
    ],
)
def test_a_host_that_dies_or_hangs(new_host, make_home, snapstore, monkeypatch, body, rule):
    make_home()
    # The stock start is learnt with the usual patience.
    assert trial_boot(snapstore, ["web"]).started == {"web": True}
    monkeypatch.setenv("SNAPSTORE_BOOT_TIMEOUT", "5" if rule == "hang" else "30")
    make_home(package={"notes": plugin(body)})
    boot = trial_boot(snapstore, ["web"])
    assert ([finding.rule for finding in boot.findings], boot.started) == ([f"boot/{rule}"], {"web": False})


def test_credentials_arrive_as_dummies(host, make_home, snapstore, tmp_path, monkeypatch):
    seen = tmp_path / "seen.json"
    monkeypatch.setenv("OTHER_API_KEY", "real-3")
    everything = (
        "[process.env, fs.readFileSync(process.env.DSH_HOME + '/.credentials.yaml', 'utf8'), os.homedir()]"
    )
    make_home(
        package={"notes": plugin(f"fs.writeFileSync({json.dumps(str(seen))}, JSON.stringify({everything}))")},
        files={".env": 'NOTES_LOGIN="real-1\nreal-1"\n', ".credentials.yaml": "DEEPSEEK_API_KEY: real-2\n"},
    )
    assert trial_boot(snapstore, ["web"]).started == {"web": True}
    variables, credentials, user = json.loads(seen.read_text())
    assert variables["NOTES_LOGIN"] and variables["OTHER_API_KEY"] and "DEEPSEEK_API_KEY" in credentials
    assert "real-" not in seen.read_text() and user != os.environ["HOME"]


def test_dummies_keep_the_versioned_layout():
    real = b"version: 1\nrefs: {A_KEY: real}\nrecords:\n"
    real += b"  a/b: {kind: api-key, key: real}\n  c/d: {kind: grant, payload: real}\n"
    assert Dummies().file(".credentials.yaml", real).decode().splitlines() == [
        '"version": 1',
        '"refs": {"A_KEY": "snapstore-dummy"}',
        '"records": {"a/b": {"kind": "api-key", "key": "snapstore-dummy"}}',
    ]


def test_what_the_trial_may_have_caused_is_unchecked(host, make_home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"net.createServer().on('error', fail).listen({taken.getsockname()[1]}, '127.0.0.1', done)"
        package = {
            "port": plugin(f"await new Promise((done, fail) => {listen})"),
            "keyed": plugin("if (!process.env.NOTES_TOKEN.startsWith('nt-')) throw new Error('bad format')"),
            "data": plugin("fs.readFileSync(process.env.DSH_HOME + '/storages/notes.json')"),
        }
        make_home(package=package, files={".env": "NOTES_TOKEN=nt-1\n", "storages/notes.json": "{}"})
        report = cli_json("check", "--boot")
    assert report["ok"]
    for reason in ("port is in use", "NOTES_TOKEN", "notes.json"):
        assert reason in " ".join(report["unchecked"])


def test_a_pinned_address_is_not_bound(host, make_home, snapstore, tmp_path):
    seen = tmp_path / "address"
    report = f"fs.writeFileSync({json.dumps(str(seen))}, ctx.webServer.server.address().address)"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        make_home(
            package={"notes": plugin(report, "export const inject = ['webServer']")},
            patch=f"- id: webserver\n  config: {{host: 127.0.0.1, port: {taken.getsockname()[1]}}}\n",
        )
        assert trial_boot(snapstore, ["web"]).started == {"web": True}
    assert seen.read_text() == "127.0.0.1"


def test_a_plugins_server_binds_loopback(new_host, make_home, snapstore):
    # 127.0.0.2 stands for any other address, and stays on this machine should the trial let it through.
    body = """const server = net.createServer()
        await new Promise(done => server.listen(0, '127.0.0.2', done))
        if (server.address().address !== '127.0.0.1') throw new Error('not confined')"""
    make_home(package={"notes": plugin(body)})
    assert trial_boot(snapstore, ["web"]).started == {"web": True}


@posix_only
def test_no_link_or_path_leads_back_into_the_home(host, make_home, snapstore, tmp_path):
    live, dotfiles = tmp_path / "home", tmp_path / "dotfiles"
    body = """const here = new URL('.', import.meta.url)
        for (const file of [new URL('index.js', here), new URL('data/new', here), config.file])
          fs.appendFileSync(file, '//')"""
    make_home(
        package={"notes": plugin(body) | {"at": "src/notes"}},
        patch=f"- id: notes\n  config:\n    file: {live}/data/log\n",
        files={"data/log": ""},
        links={WEB + "node_modules/notes": live / "src/notes", "src/notes/data": live / "data"},
    )
    shutil.move(live / WEB, dotfiles)
    (live / "profiles/web").symlink_to(dotfiles)
    before = contents(live), contents(dotfiles)
    assert trial_boot(snapstore, ["web"]) == ([], [], {"web": True})
    assert (contents(live), contents(dotfiles)) == before


def test_dependencies_arrive_when_imported_and_a_failure_is_confirmed(host, make_home, snapstore):
    starts = []
    snapstore.progress = lambda text: starts.append(text) if text.startswith("starting") else None
    files = {
        WEB + "node_modules/dep/package.json": '{"main": "main.js"}',
        WEB + "node_modules/dep/main.js": "module.exports = require('inner')",
        WEB + "node_modules/dep/node_modules/inner/package.json": "{}",
        WEB + "node_modules/dep/node_modules/inner/index.js": "",
    }
    declared = {"manifest": {"dependencies": {"dep": "1"}}}
    make_home(package={"notes": plugin("", "import 'dep'") | declared}, files=files)
    assert (trial_boot(snapstore, ["web"]).started, len(starts)) == ({"web": True}, 1)
    make_home(package={"notes": plugin("fs.readFileSync(new URL('../dep/main.js', import.meta.url))")})
    assert (trial_boot(snapstore, ["web"]).started, len(starts)) == ({"web": True}, 3)


def test_a_stored_state_has_its_own_dependencies(new_host, make_home, snapstore):
    files = {WEB + "node_modules/dep/package.json": "{}", WEB + "node_modules/dep/index.js": ""}
    home = make_home(package={"notes": plugin("", "import 'dep'")}, files=files)
    write(home / WEB / "node_modules/dep/index.js", "throw new Error('old')")
    throwing = scan(snapstore)
    shutil.rmtree(home / WEB / "node_modules/dep")
    missing = scan(snapstore)
    make_home(package={"notes": plugin("", "import 'dep'")}, files=files)
    for tree in (throwing, missing):
        assert trial_of_state(snapstore, scan(snapstore), tree, snapstore.scope, ["web"]).started == {
            "web": False
        }


def test_a_stored_state_starts_without_the_live_home(new_host, home, snapstore):
    good = scan(snapstore)
    write(home / NOTES / "index.js", THROWS)
    bad = scan(snapstore)
    assert trial_of_state(snapstore, bad, good, snapstore.scope, ["web"]).started == {"web": True}
    shutil.rmtree(home)
    boot = trial_of_state(snapstore, scan(snapstore), bad, snapstore.scope, ["web"])
    assert faults(boot) == [("boot/row-failed", f"{NOTES}cordis.patch.yml:2")]
    assert not home.exists()


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_trial_leaves_no_process(new_host, make_home, tmp_path, number):
    pids = tmp_path / "pids"
    body = f"""const daemon = execSync('sleep 300 >/dev/null 2>&1 & echo $!', {{detached: true}})
        fs.writeFileSync({json.dumps(f"{pids}.new")}, `${{process.pid}} ${{daemon}}`)
        fs.renameSync({json.dumps(f"{pids}.new")}, {json.dumps(str(pids))})
        await new Promise(() => {{}})"""
    make_home(package={"notes": plugin(body, "import { execSync } from 'node:child_process'")})
    command = [sys.executable, "-P", "-m", "snapstore", "check", "--boot"]
    # A shell ignores SIGINT for its background jobs, and their children inherit that.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as check:
        while not pids.exists() and check.poll() is None:
            time.sleep(0.05)
        check.send_signal(number)
    assert check.returncode and all(has_ended(int(pid)) for pid in pids.read_text().split())


@posix_only
def test_a_wrapper_script_is_seen_through_and_cannot_choose_the_live_home(host, home, tmp_path):
    write(wrapper := tmp_path / "my-dsh", f'#!/bin/sh\nDSH_HOME="{home}" exec "{host}" "$@"\n')
    wrapper.chmod(0o755)
    before = contents(home)
    report = cli_json("--dsh", wrapper, "check", "--boot")
    assert report["host"] == cli_json("check")["host"] and report["unchecked"] == []
    assert contents(home) == before


def test_without_a_host_nothing_is_claimed(home, snapstore):
    boot = trial_boot(snapstore, ["web"])
    assert (boot.findings, boot.started) == ([], {"web": None}) and "no DSH" in boot.unchecked[0]


def test_a_missing_base_bundle_is_blamed_on_the_manifest(new_host, home, snapstore):
    (home / MANIFEST).write_text(json.dumps({"dsh": {"profile": {"bundles": IN_BOX[1:]}}}))
    assert faults(trial_boot(snapstore, ["web"]))[0] == ("boot/missing-service", f"{MANIFEST}:1")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("web --patch a --port 1 --patch b", ("web", ["a"], "", ["--port", "1", "--patch", "b"], True)),
        ("--patch=a --profile=lab task", ("lab", ["a"], "", ["task"], True)),
        ("lab --from-default-profile web", ("lab", [], "web", [], True)),
        ("web --dump-config", ("web", [], "", ["--dump-config"], False)),
        ("plugin --profile web add x", ("", [], "", ["plugin", "--profile", "web", "add", "x"], False)),
        ("--profile", ("", [], "", [], False)),
    ],
)
def test_reading_the_hosts_arguments(words, expected):
    assert read_arguments(words.split()) == expected
