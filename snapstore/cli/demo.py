"""The tour: every step is the real command, on a sample home in a temporary folder."""

import os
import shutil
import tempfile
from importlib.resources import files

from snapstore import Snapstore, SnapstoreError
from snapstore.cli.rollback import rollback_lines
from snapstore.cli.shell import Run, command
from snapstore.report.text import report_lines


def _damage(profile: str) -> None:
    """Two everyday accidents: Notepad adds a BOM, and an installer inserts a row a second time."""
    with open(os.path.join(profile, "package.json"), "rb+") as manifest:
        content = manifest.read()
        manifest.seek(0)
        manifest.write(b"\xef\xbb\xbf" + content)
    with open(os.path.join(profile, "cordis.patch.yml"), "ab") as layer:
        layer.write(b"- insert:\n    - id: notes\n      name: ./plugins/notes/index.mjs\n")


@command()
def demo(run: Run) -> None:
    """Break and rescue a sample home in a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="snapstore-demo-") as folder:
        profiles = os.path.join(folder, "home", "profiles")
        shutil.copytree(
            str(files("snapstore.sample_home") / "profiles"), profiles, copy_function=shutil.copyfile
        )
        snapstore = Snapstore(os.path.dirname(profiles), store=os.path.join(folder, "store"))
        saved = snapstore.snapshot("working")
        run.say([("$ snapstore snapshot working", "cyan"), f"Saved {saved.id} working ({saved.state})", ""])
        _damage(os.path.join(profiles, "web"))
        run.say([("# Notepad saves the manifest with a BOM, and an installer repeats a row.", "cyan"), ""])
        broken = snapstore.check()
        run.say([("$ snapstore check", "cyan"), *report_lines(broken), ""])
        result = snapstore.rollback(boot=False)
        run.emit(
            {"snapshot": saved, "check": broken, "rollback": result},
            [("$ snapstore rollback --no-boot", "cyan"), *rollback_lines(result)],
        )
    if broken.ok or not result.ok:
        raise SnapstoreError("the demo did not go as it should; please report this")
