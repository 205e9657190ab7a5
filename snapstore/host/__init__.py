"""Find the installed DSH, learn its facts, and start it on a scratch home."""
