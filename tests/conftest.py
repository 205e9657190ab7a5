"""Scratch homes, the real hosts, and the command line as a user runs it."""

import io
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

from snapstore import Snapstore

ROOT = Path(__file__).parents[1]
WEB = "profiles/web/"
PATCH, MANIFEST = WEB + "cordis.patch.yml", WEB + "package.json"
IN_BOX = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"]
REAL_FILES = ROOT.parent / "shared/real-files"
REFERENCE = Path(os.environ.get("DSH_REFERENCE_HOSTS") or Path.home() / ".cache/dsh-reference-hosts")
PNPM_FOLDER = str(REFERENCE / "pnpm/node_modules/.bin")
HOSTS = {
    "0.1.0-rc.8": REFERENCE / "npm/node_modules/.bin/dsh",
    "0.2.1-rc.2": Path(sysconfig.get_path("scripts"), "dsh.exe" if os.name == "nt" else "dsh"),
}
# `nohup` and a shell's `&` leave these ignored, which children would inherit. They do not inherit a handler.
for number in (signal.SIGINT, getattr(signal, "SIGHUP", signal.SIGINT)):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes, links or signals")


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def real_user():
    """The environment from before any test, for installers that need the user's own pip settings."""
    return dict(os.environ)


@pytest.fixture(autouse=True)
def scratch_user(tmp_path, monkeypatch, shared_cache, real_user):
    """No test sees the real user's home, store or settings, or a host that it did not ask for."""
    user = tmp_path / "user"
    user.mkdir()
    # In the checkout, a child Python would import the source folder and not what is installed.
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("SNAPSTORE_", "DSH_", "XDG_", "GIT_"))]:
        monkeypatch.delenv(name)
    folders = [
        folder for folder in (PNPM_FOLDER, *os.get_exec_path()) if not shutil.which("dsh", path=folder)
    ]
    variables = {"HOME": user, "USERPROFILE": user, "LOCALAPPDATA": user, "DSH_HOME": tmp_path / "home"}
    variables |= {
        "XDG_CACHE_HOME": shared_cache,
        "DSH_TELEMETRY_DISABLED": 1,
        "PATH": os.pathsep.join(folders),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


def use_host(version, monkeypatch):
    if not HOSTS[version].exists():
        pytest.skip(f"DSH {version} is not installed")
    monkeypatch.setenv("SNAPSTORE_DSH", str(HOSTS[version]))
    return HOSTS[version]


@pytest.fixture(params=HOSTS)
def host(request, monkeypatch):
    """Each reference host's launcher, also set as SNAPSTORE_DSH."""
    return use_host(request.param, monkeypatch)


@pytest.fixture
def new_host(monkeypatch):
    return use_host("0.2.1-rc.2", monkeypatch)


@pytest.fixture
def hosts_that_run(request):
    """Wine 8 can read a host but not run it: V8 cannot reserve memory there."""
    if os.name == "nt" and {"host", "new_host"} & set(request.fixturenames):
        import ctypes

        if version := getattr(ctypes.cdll.ntdll, "wine_get_version", None):
            version.restype = ctypes.c_char_p
            if int(version().split(b".")[0]) < 10:
                pytest.skip("DSH does not run under this Wine")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    if path.name == ".credentials.yaml":
        path.chmod(0o600)


def package_files(name, spec):
    manifest = {"name": name, "version": "1.0.0", "type": "module", "main": "index.js"}
    manifest |= {"dsh": {"bundle": {"patch": "./cordis.patch.yml"}}, **spec.get("manifest", {})}
    return {
        "package.json": json.dumps(manifest, indent=2, ensure_ascii=False) + "\n",
        "cordis.patch.yml": spec.get(
            "patch", f"- insert:\n    - id: {name.rpartition('/')[2]}\n      name: '{name}'\n"
        ),
        "index.js": spec.get("code", "export function apply() {}\n"),
    }


def damaged(data, how):
    kind, _, codec = how.partition(":")
    return {
        "saved-as": lambda: data.decode().encode(codec),
        "misread-as": lambda: data.decode(codec, "replace").replace("\ufffd", "?").encode(),
        "crlf": lambda: data.replace(b"\n", b"\r\n"),
        "truncated": lambda: data[: len(data) * 2 // 3],
        "zeroed": lambda: bytes(len(data)),
    }[kind]()


def build_home(home, **case):
    """Write a home from the keys of a case in fixtures/oracle."""
    packages = case.get("package", {})
    listed = [name for name, spec in packages.items() if spec.get("listed", True)]
    manifest = {"name": "dsh-profile-web", "private": True, "dependencies": dict.fromkeys(packages, "1.0.0")}
    manifest |= {
        "dsh": {"profile": {"bundles": case.get("bundles", IN_BOX + listed)}},
        **case.get("manifest", {}),
    }
    files = {
        f"{spec.get('at', f'{WEB}node_modules/{name}')}/{file}": text
        for name, spec in packages.items()
        for file, text in package_files(name, spec).items()
    }
    files[MANIFEST] = json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"
    files[PATCH] = case.get("patch", "[]\n")
    files[WEB + "pnpm-workspace.yaml"] = "packages:\n  - .\n\nnodeLinker: hoisted\n"
    for path, content in (files | case.get("files", {})).items():
        write(home / path, content)
    for path, target in case.get("links", {}).items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).symlink_to(target)
    for path, accidents in case.get("damage", {}).items():
        for how in accidents.split():
            (home / path).write_bytes(damaged((home / path).read_bytes(), how))
    for path, mode in case.get("modes", {}).items():
        (home / path).chmod(mode)
    for path in case.get("remove", []):
        (home / path).unlink()
    return home


@pytest.fixture
def make_home(tmp_path):
    """Builds the home that DSH_HOME names."""
    return lambda **case: build_home(tmp_path / "home", **case)


@pytest.fixture
def home(make_home):
    return make_home(package={"notes": {}}, patch="- id: notes\n  config:\n    folder: inbox\n")


@pytest.fixture
def snapstore():
    return Snapstore()


def cli(*arguments, code=0, **options):
    """Run the command, and check its exit code unless that is None."""
    argv = [sys.executable, "-P", "-m", "snapstore", *map(str, arguments)]
    options = {"stdin": subprocess.DEVNULL, "encoding": "utf-8", "timeout": 300} | options
    options["env"] = {**options.get("env", os.environ)}
    options["env"].setdefault("PYTHONIOENCODING", "utf-8")
    done = subprocess.run(argv, capture_output=True, **options)
    assert "Traceback" not in str(done.stderr) and "unexpectedly" not in str(done.stderr), done.stderr
    assert code in (None, done.returncode), f"{done.stdout}\n{done.stderr}"
    return done


def cli_json(*arguments, **options):
    return json.loads(cli("--format", "json", *arguments, **options).stdout)


def contents(folder):
    """Every path below a folder with its mode and its bytes or link target, read without snapstore."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            mode = path.lstat().st_mode
            content = (
                os.readlink(path) if path.is_symlink() else path.read_bytes() if stat.S_ISREG(mode) else None
            )
            found[path.relative_to(folder).as_posix()] = (mode, content)
    return found


@pytest.fixture
def tarball(tmp_path):
    """Packs a plugin for a real `dsh plugin add`."""
    if not shutil.which("pnpm"):
        pytest.skip("pnpm is not installed")

    def pack(name, version="1.0.0", **spec):
        path = tmp_path / f"{name}-{version}.tgz"
        spec["manifest"] = {"version": version, **spec.get("manifest", {})}
        with tarfile.open(path, "w:gz") as archive:
            for file, text in package_files(name, spec).items():
                member = tarfile.TarInfo(f"package/{file}")
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
        return path

    return pack
