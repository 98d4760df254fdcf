"""The two functions that an exported folder names."""

from evalkit.tasks.exporting.metrics import judge, serve

__all__ = ["judge", "serve"]
