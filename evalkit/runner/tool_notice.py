"""Before the first attempt: checks the names in stubs, and says which tools may really run."""

import difflib
from collections.abc import Sequence

from evalkit._util.errors import BadInput, suggest
from evalkit._util.phrases import listed
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.tools.adk_private import INPUT_REQUEST
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.core.case import Case
from evalkit.runner.context import RunContext

MOST_NAMES = 40


async def review_tools(context: RunContext, *, own_agent: bool) -> list[str]:
    """Raises `BadInput` for a name that is no tool's. Gives the lines to show at the start."""
    if context.under_test is None:
        return []
    policy, cases, inventory = context.tools, context.cases, list_tools(context.agent.app)
    asks = inventory.toolsets and _find_unknown(inventory, policy, cases) and not policy.replays
    if asks:
        inventory = await inventory.with_toolsets()
    try:
        warnings = check_names(inventory, policy, cases)
    except BadInput:
        if asks:
            await context.agent.close()
        raise
    return (describe_tools(inventory, policy, cases) if own_agent else []) + warnings


def list_live_tools(inventory: Inventory, policy: ToolPolicy, cases: Sequence[Case]) -> list[str]:
    """The names of the tools that may really run, then a phrase for each toolset not yet asked."""
    if policy.options.live is not None:
        return [name for name in policy.options.live if policy.may_run(name, cases)]
    names = [name for name in inventory.ordinary if policy.may_run(name, cases)]
    toolsets = [f"every tool of {each}" for each in inventory.toolsets if not policy.replays]
    return names + list(dict.fromkeys(toolsets))


def describe_tools(inventory: Inventory, policy: ToolPolicy, cases: Sequence[Case]) -> list[str]:
    """Nothing for an agent that has no tool and nothing else to act with."""
    options, lines = policy.options, []
    live = list_live_tools(inventory, policy, cases)
    unrestricted = options.live is None and not policy.replays
    if unrestricted and inventory.runs_code:
        live.append("those of any agent that is started at run time")
    if live:
        stubbed = policy.stubs or options.recorded or any(case.tools for case in cases)
        lines.append(
            f"Tools that may really run{' where no stub answers' if stubbed else ''}: "
            f"{listed(live, MOST_NAMES)}. To stop that, set 'tools.live=[]' and give stubs."
        )
    elif not unrestricted:
        lines.append("No tool may really run.")
    elif inventory.ordinary:
        lines.append("Stubs answer every known tool. Set 'tools.live=[]' to stop any other.")
    if inventory.beyond_reach:
        lines.append(
            "These act without a tool call, so no setting stops them: "
            f"{listed(inventory.beyond_reach, MOST_NAMES)}."
        )
    if not options.recorded and any(turn.recorded for case in cases for turn in case.turns):
        lines.append("The cases hold recorded tool responses. tools.recorded=true would use them.")
    asking = [name for name, tool in inventory.ordinary.items() if tool.confirms]
    if asking and not options.confirm and not all(map(_answers_confirmation, cases)):
        lines.append(
            f"A request to confirm {listed(asking, MOST_NAMES)} stays unanswered unless its case "
            "answers it. Set tools.confirm=approve or reject."
        )
    return lines


def _find_unknown(
    inventory: Inventory, policy: ToolPolicy, cases: Sequence[Case]
) -> dict[str, str]:
    """Each name in a stub or in `tools.live` that is no listed tool's, with where it stands."""
    known = {INPUT_REQUEST, *(tool.name for tool in inventory.tools)}
    named = dict.fromkeys(policy.options.live or (), "tools.live") | _find_stubs(policy, cases)
    return {name: place for name, place in named.items() if name not in known}


def check_names(inventory: Inventory, policy: ToolPolicy, cases: Sequence[Case]) -> list[str]:
    """A misspelt stub would let its tool run. Gives warnings where a name may yet prove right."""
    stubs, warnings = _find_stubs(policy, cases), []
    for tool in inventory.tools:
        if tool.kind == "delegating" and tool.name in stubs and tool.name not in inventory.ordinary:
            raise BadInput(
                f"{stubs[tool.name]} has a stub for {tool.name}, but transfers and AgentTools "
                "always run. Stub the tools of the agent that it calls."
            )
    for name, place in _find_unknown(inventory, policy, cases).items():
        exposed = [each for each in inventory.ordinary if each not in stubs]
        misspelt = not inventory.toolsets and difflib.get_close_matches(name, exposed, cutoff=0.85)
        if misspelt or not inventory.open_ended:
            raise BadInput(
                f"{place} names the tool {name!r}, which the agent does not have. "
                f"{suggest(name, inventory.ordinary)}".rstrip()
            )
        if not policy.replays:
            warnings.append(f"{place} names {name!r}, which is not among the tools known so far.")
    return warnings


def _find_stubs(policy: ToolPolicy, cases: Sequence[Case]) -> dict[str, str]:
    places = {name: f"The case {case.id!r}" for case in reversed(cases) for name in case.tools}
    return places | dict.fromkeys(policy.stubs, str(policy.options.stubs))


def _answers_confirmation(case: Case) -> bool:
    parts = (part for turn in case.turns for part in turn.parts or ())
    return bool(case.confirm) or any("function_response" in part for part in parts)
