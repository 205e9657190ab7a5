"""Objects, trees, snapshots and retention. Knows nothing of DSH."""
