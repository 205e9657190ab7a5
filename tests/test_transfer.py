import hashlib
import io
import json
import os
import tarfile

import pyrage
import pytest
from conftest import MANIFEST, PATCH, WEB, build_home, cli, cli_json, contents, write

from snapstore import Snapstore


def test_an_export_is_encrypted_and_restores_on_another_machine(home, snapstore, tmp_path):
    write(home / WEB / "plugins/插件 one/large.bin", os.urandom(5 << 20))
    snapstore.snapshot("mine")
    file, other = tmp_path / "home.age", tmp_path / "other"
    assert "--plain" in cli("export", "mine", file, code=2).stderr and not file.exists()
    secret, wrong = (os.environ | {"SNAPSTORE_PASSPHRASE": phrase} for phrase in ("口令", "wrong"))
    cli("export", "mine", file, env=secret)
    with tarfile.open(fileobj=io.BytesIO(pyrage.passphrase.decrypt(file.read_bytes(), "口令"))) as archive:
        assert archive.extractfile("home/" + PATCH).read() == (home / PATCH).read_bytes()
    assert "passphrase is wrong" in cli("import", file, "--home", other, env=wrong, code=1).stderr
    cli("import", file, "--home", other, env=secret)
    assert not other.exists()
    cli("restore", "mine", "--home", other, "--confirm")
    assert contents(other) == contents(home)
    assert "exists" in cli("export", "mine", file, "--plain", code=1).stderr


def test_import_says_what_to_reinstall(make_home, tmp_path):
    make_home(package={"notes": {}}, manifest={"dependencies": {"notes": "1", "mine": "link:C:\\src\\mine"}})
    Snapstore(packages=False).snapshot()
    cli("export", "latest", tmp_path / "plain.tgz", "--plain")
    output = cli("import", tmp_path / "plain.tgz", "--home", tmp_path / "other").stdout
    assert "link:C:\\src\\mine" in output and "dsh plugin --profile web install" in output


def repacked(data, extra=(), change=lambda content: content):
    result = io.BytesIO()
    with (
        tarfile.open(fileobj=io.BytesIO(data)) as source,
        tarfile.open(fileobj=result, mode="w:gz") as target,
    ):
        for member in source:
            target.addfile(
                member, io.BytesIO(change(source.extractfile(member).read())) if member.isreg() else None
            )
        for name, kind in extra:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, "../outside"
            target.addfile(member)
    return result.getvalue()


SPOILED = {
    "cut": (lambda data: data[:-5], "damaged"),
    "no archive": (lambda data: b"text", "damaged"),
    "edited": (
        lambda data: repacked(data, change=lambda content: content.replace(b"inbox", b"other")),
        "checksum",
    ),
    "dots": (lambda data: repacked(data, [("home/../outside", tarfile.REGTYPE)]), "escapes"),
    "absolute": (lambda data: repacked(data, [("/outside", tarfile.REGTYPE)]), "escapes"),
    "behind a link": (
        lambda data: repacked(data, [("home/a", tarfile.SYMTYPE), ("home/a/b", tarfile.REGTYPE)]),
        "link",
    ),
    "hard link": (lambda data: repacked(data, [("home/a", tarfile.LNKTYPE)]), "neither"),
}


@pytest.mark.parametrize(("spoil", "reason"), SPOILED.values(), ids=SPOILED)
def test_import_refuses_a_spoiled_archive(home, snapstore, tmp_path, spoil, reason):
    snapstore.snapshot()
    cli("export", "latest", file := tmp_path / "plain.tgz", "--plain")
    file.write_bytes(spoil(file.read_bytes()))
    assert reason in cli("import", file, code=1).stderr
    assert len(snapstore.snapshots()) == 1


def peer_snapshot(home, id, files, checksum=lambda data: hashlib.sha256(data).hexdigest()):
    folder = home / ".dsh-safety/snapshots" / id
    for path, data in files.items():
        write(folder / path.replace("\\", "/"), data)
    listed = [{"rel": path, "sha256": checksum(data)} for path, data in files.items()]
    write(
        folder / "manifest.json",
        json.dumps({"id": id, "at": "2026-08-01T10:00:00.000Z", "label": id, "files": listed}),
    )


def test_a_snapshot_of_dsh_safety_removes_nothing_that_it_could_not_hold(home, snapstore):
    peer_snapshot(
        home, "sound", {PATCH.replace("/", "\\"): b"[]\n", MANIFEST: (home / MANIFEST).read_bytes()}
    )
    peer_snapshot(home, "edited", {PATCH: b"[]\n"}, checksum=lambda data: "0")
    peer_snapshot(home, "escaping", {"../x": b""})
    for _ in range(2):
        result = cli_json("import")
    assert [each.label for each in snapstore.snapshots()] == ["sound"] and len(result["advice"]) == 2
    before = contents(home)
    snapstore.restore("sound")
    assert contents(home) == before | {PATCH: (before[PATCH][0], b"[]\n")}


@pytest.mark.parametrize("exported", ["earlier", "later"])
def test_an_import_displaces_none_of_the_homes_own_snapshots(home, snapstore, tmp_path, exported):
    other = Snapstore(build_home(tmp_path / "other", patch="[] # theirs"))
    steps = [lambda: other.snapshot("theirs"), lambda: snapstore.snapshot("mine")]
    for step in steps if exported == "earlier" else reversed(steps):
        step()
    cli("export", "theirs", tmp_path / "theirs.tgz", "--plain", "--home", other.home)
    cli("import", tmp_path / "theirs.tgz")
    cli("prune", "--keep-snapshots", 1)
    times = {each.label: each.time for each in snapstore.snapshots()}
    assert list(times) == sorted(["mine", "theirs"], key=times.get, reverse=True)
    mine = contents(home)
    write(home / PATCH, "[")
    assert snapstore.rollback().ok and contents(home) == mine
    snapstore.restore("theirs")
    assert [each.good for each in snapstore.snapshots() if each.label == "theirs"] == [["web"]]
