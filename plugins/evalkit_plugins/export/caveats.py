"""What an exam here does about tools, and `adk eval` and `adk web` will not."""

from collections.abc import Sequence

from evalkit.adk.agents.inventory import Inventory
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.config.tools import ALL
from evalkit.core.case import Case

_CHANGES = "ADK cannot check the cases' changes, and expected calls are compared one by one."


def describe_caveats(policy: ToolPolicy, inventory: Inventory, cases: Sequence[Case]) -> str:
    """Empty where the export loses nothing."""
    options, has_tools = policy.options, inventory.ordinary or inventory.toolsets
    held_back = ALL not in (policy.live or ()) and (has_tools or inventory.unstubbable)
    safeguards = {
        "tools.live": held_back,
        "tools.stubs": options.stubs,
        "tools.backend": options.backend,
        "tools.recorded": options.recorded,
        "tools.cache": options.cache,
        "the cases' stubs": any(case.tools for case in cases),
    }
    others = {
        "tools.backend_errors": options.backend_errors,
        "the answers to confirmations": options.confirm or any(case.confirm for case in cases),
        "the cases' probes": any(case.probe and case.probe.tool for case in cases),
        "the cases' artifacts": any(case.artifacts for case in cases),
    }
    unseen = any(case.changes is not None for case in cases)
    if not (lost := [what for what, used in (safeguards | others).items() if used]):
        return _CHANGES if unseen else ""
    danger = " There, every tool really runs." if any(safeguards.values()) else ""
    lost_text = f"`adk eval` and `adk web` do not apply {', '.join(lost)}.{danger}"
    return f"{lost_text} {_CHANGES}" if unseen or options.backend else lost_text
