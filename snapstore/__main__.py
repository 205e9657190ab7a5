"""`python -m snapstore`, for hooks that cannot count on PATH."""

from snapstore.cli.main import main

main()
