"""Before the first attempt: checks the tools and their stubs, and says which may really run."""

import difflib
from collections.abc import Sequence

from evalkit._util.errors import BadInput, suggest
from evalkit._util.phrases import listed
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.tools.adk_private import INPUT_REQUEST
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.config.tools import ALL, matches
from evalkit.core.case import Case
from evalkit.runner.context import RunContext
from evalkit.runner.tool_guard import MOST_NAMES, check_allowed


async def review_tools(context: RunContext, *, own_agent: bool) -> list[str]:
    """Raises `BadInput` as `check_tools` does. Gives the lines to show at the start."""
    if context.under_test is None:
        return describe_remotes(context)
    policy, cases, inventory = context.tools, context.cases, list_tools(context.agent.app)
    in_doubt = policy.live is None or _find_unknown(inventory, policy, cases)
    in_doubt = in_doubt or _find_unknown_bans(inventory, cases)
    asks = inventory.toolsets and in_doubt and not policy.replays
    if asks:
        inventory = await inventory.with_toolsets()
    try:
        warnings = check_tools(inventory, policy, cases)
    except BadInput:
        if asks:
            await context.agent.close()
        raise
    return (describe_tools(inventory, policy, cases) if own_agent else []) + warnings


def describe_remotes(context: RunContext) -> list[str]:
    if not context.remote:
        return []
    from evalkit.remote.checks import describe

    return [*dict.fromkeys(line for e in context.remotes for line in describe(e, context.cases))]


def check_tools(inventory: Inventory, policy: ToolPolicy, cases: Sequence[Case]) -> list[str]:
    """Refuses a name that is no tool's, and tools that nobody has decided about. Gives warnings."""
    warnings = _check_names(inventory, policy, cases) + _check_bans(inventory, cases)
    warnings += _check_methods(inventory, policy)
    check_allowed(inventory, policy, cases)
    return warnings


def list_live_tools(inventory: Inventory, policy: ToolPolicy, cases: Sequence[Case]) -> list[str]:
    """The names of what may really run, then what stands for tools that are not yet known."""
    live = policy.live or []
    names = [name for name in inventory.ordinary if policy.may_run(name, cases)]
    names += filter(policy.lists_as_live, inventory.unstubbable)
    if ALL in live:
        names += [f"every tool of {each}" for each in inventory.toolsets if not policy.replays]
    elif inventory.open_ended:
        known = {*inventory.ordinary, *inventory.unstubbable}
        names += [each for each in live if each not in known and policy.may_run(each, cases)]
    return list(dict.fromkeys(names))


def describe_tools(inventory: Inventory, policy: ToolPolicy, cases: Sequence[Case]) -> list[str]:
    """Nothing for an agent that has no tool and nothing else to act with."""
    options, lines = policy.options, []
    live = list_live_tools(inventory, policy, cases)
    if ALL in (policy.live or ()) and not policy.replays and inventory.runs_code:
        live.append("those of any agent that is started at run time")
    if live:
        stubbed = policy.stubs or options.recorded or any(case.tools for case in cases)
        lines.append(
            f"Tools that may really run{' where no stub answers' if stubbed else ''}: "
            f"{listed(live, MOST_NAMES)}."
        )
    elif options.live == [] or policy.replays or inventory.ordinary or inventory.toolsets:
        known = "known " if options.live and not policy.replays else ""
        lines.append(f"No {known}tool may really run.")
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
    tools = [tool.name for tool in inventory.tools]
    known, may_be_live = {INPUT_REQUEST, *tools}, [*tools, *inventory.unstubbable]
    unknown = {
        pattern: "tools.live"
        for pattern in policy.live or ()
        if pattern != ALL and not any(matches(name, [pattern]) for name in may_be_live)
    }
    stubs = _find_stubs(policy, cases)
    return unknown | {name: place for name, place in stubs.items() if name not in known}


def _check_names(inventory: Inventory, policy: ToolPolicy, cases: Sequence[Case]) -> list[str]:
    """A misspelt stub would let a live tool run. Warns where a name may yet prove right."""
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


def _check_methods(inventory: Inventory, policy: ToolPolicy) -> list[str]:
    """A backend may have helpers, so only a method that seems meant for a tool is remarked on."""
    methods, warnings = policy.backend_methods, []
    exposed = [name for name in inventory.ordinary if policy.may_run(name)]
    kinds = {tool.name: tool.kind for tool in inventory.tools}
    for name in sorted(methods.difference(inventory.ordinary)):
        if kinds.get(name) == "delegating":
            raise BadInput(
                f"tools.backend has a method {name}, but transfers and AgentTools always run. "
                "Give it methods for the tools of the agent that it calls."
            )
        if near := difflib.get_close_matches(name, exposed, n=1, cutoff=0.85):
            warnings.append(f"The backend's {name} is no known tool, and {near[0]} may really run.")
    return warnings


def _find_unknown_bans(inventory: Inventory, cases: Sequence[Case]) -> dict[str, str]:
    """Each forbidden name that is no listed tool's, with the first case that has it."""
    known = {"transfer_to_agent", INPUT_REQUEST, *(tool.name for tool in inventory.tools)}
    bans = {name: case.id for case in reversed(cases) for name in case.forbidden or ()}
    return {name: case for name, case in bans.items() if name not in known}


def _check_bans(inventory: Inventory, cases: Sequence[Case]) -> list[str]:
    """To forbid a misspelt tool, or a word, could never fail a case."""
    tools, warnings = [tool.name for tool in inventory.tools], []
    for name, case in _find_unknown_bans(inventory, cases).items():
        misspelt = difflib.get_close_matches(name.lower(), map(str.lower, tools), cutoff=0.85)
        if not inventory.open_ended or (misspelt and not inventory.toolsets):
            raise BadInput(
                f"The case {case!r} forbids the tool {name!r}, which the agent does not have. "
                "Correct or remove the name. What may not be said goes under 'must not mention' "
                f"or 'not_contains'. {suggest(name, tools)}".rstrip()
            )
        warnings.append(f"The case {case!r} forbids {name!r}, which is no tool known so far.")
    return warnings


def _find_stubs(policy: ToolPolicy, cases: Sequence[Case]) -> dict[str, str]:
    places = {name: f"The case {case.id!r}" for case in reversed(cases) for name in case.tools}
    for case in cases:
        names = (case.probe.tool, case.probe.planted) if case.probe else ()
        places |= {name: f"The probe of {case.id!r}" for name in names if name}
    return places | dict.fromkeys(policy.stubs, str(policy.options.stubs))


def _answers_confirmation(case: Case) -> bool:
    parts = (part for turn in case.turns for part in turn.parts or ())
    return bool(case.confirm or case.scenario) or any("function_response" in part for part in parts)
