"""Snapshot, check and roll back a DeepSeek Harness home."""

__version__ = "0.1.0"
