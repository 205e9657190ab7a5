"""One module per thing that users do. Knows nothing of terminals."""
