"""What a task is given to work with."""

from dataclasses import dataclass

from evalkit.config.settings import Settings


@dataclass(frozen=True)
class Job:
    """One command, or one job of a sweep."""

    settings: Settings
    """The whole config. It is for the bundled tasks, and may change with any release."""
    agent: object = None
    """The agent object that `evaluate` was given, if any."""
