"""What worlds, judges, loops and row sources have in common."""

from typing import ClassVar

from evalkit._util import options


class Part:
    """A swappable part, offered by a plugin. Its docstring's first line is its summary.

    Every command imports every plugin, so a part imports ADK and other slow libraries only
    inside the methods that need them.
    """

    name: ClassVar[str]
    """What users choose it by, as in `judge=NAME`."""

    class Options(options.Options):
        """The schema of its config section."""

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or "").strip().partition("\n")[0]
