"""Snapshot, check and roll back a DeepSeek Harness home."""

from snapstore.api import Snapstore
from snapstore.errors import Damaged, Refused, Rejected, SnapstoreError

__all__ = ["Damaged", "Refused", "Rejected", "Snapstore", "SnapstoreError"]
__version__ = "0.1.0"
