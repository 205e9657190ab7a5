"""Judge an agent's tool call."""
