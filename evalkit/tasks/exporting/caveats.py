"""What an exam here does about tools, and `adk eval` and `adk web` will not."""

from collections.abc import Sequence

from evalkit.config.live_tools import ALL
from evalkit.config.tools import ToolOptions
from evalkit.core.case import Case


def describe_caveats(options: ToolOptions, cases: Sequence[Case]) -> str:
    """Empty where the export loses nothing."""
    safeguards = {
        "tools.live": options.live is not None and ALL not in options.live,
        "tools.stubs": options.stubs,
        "tools.recorded": options.recorded,
        "tools.cache": options.cache,
        "the cases' stubs": any(case.tools for case in cases),
    }
    others = {
        "tools.backend_errors": options.backend_errors,
        "the answers to confirmations": options.confirm or any(case.confirm for case in cases),
        "the cases' artifacts": any(case.artifacts for case in cases),
    }
    if not (lost := [what for what, used in (safeguards | others).items() if used]):
        return ""
    danger = " There, every tool really runs." if any(safeguards.values()) else ""
    return f"`adk eval` and `adk web` do not apply {', '.join(lost)}.{danger}"
