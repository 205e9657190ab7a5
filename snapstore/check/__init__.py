"""Run validators and cache their findings. Knows no single rule."""
