"""Results as text, JSON and SARIF, and the one place that masks secrets."""
