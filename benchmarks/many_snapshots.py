"""Fill the store with 5,000 snapshots, each after one edit, skipping their checks to save minutes."""

from pathlib import Path

from snapstore import Snapstore
from snapstore.operations.snapshot import facts_about, scan_and_check
from snapstore.operations.write_files import with_files

LAYER = "profiles/web/cordis.patch.yml"
snapstore = Snapstore()
text = Path(snapstore.home, LAYER).read_bytes()
with snapstore.session() as session:
    tree, scope, report = scan_and_check(session)
    for number in range(5000):
        edited = text.replace(b"retries: 5", b"retries: %d" % number, 1)
        tree = with_files(session.trees, tree, {LAYER: edited})
        session.snapshots.add(tree, "", "manual", facts_about(session, tree, scope, report))
        session.store.objects.flush()
    session.store.commit()
Path(snapstore.home, LAYER).write_bytes(edited)
