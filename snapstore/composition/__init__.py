"""The home's layout, its documents, and the rows that they compose into."""
