"""Scan a folder, or make it equal to a tree in a transaction. Knows nothing of DSH or SQL."""

# While one of these files is in the store's folder, a restore is unfinished.
INTENT, RETREAT = "intent.json", "retreat.json"
