"""Work out what a command would delete or write, without running it."""
