"""Scan a folder, or make it equal to a tree in a transaction. Knows nothing of DSH or SQL."""
