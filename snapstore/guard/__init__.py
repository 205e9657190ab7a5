"""Judge an agent's tool call."""

ROW_ID = "snapstore-guard"
