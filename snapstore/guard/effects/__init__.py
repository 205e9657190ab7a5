"""Work out what a command would delete or write, without running it."""

from .analysis import analyse
from .model import Analysis, Effect

__all__ = ["Analysis", "Effect", "analyse"]
