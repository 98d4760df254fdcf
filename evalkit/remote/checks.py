"""Refuses, before anything is sent, what cannot hold for an agent that runs elsewhere."""

from collections.abc import Collection, Mapping

from evalkit._util.errors import BadInput
from evalkit._util.phrases import listed
from evalkit.config.live_tools import ALL
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.core.unseen import WORDS, Aspect, explain_lack
from evalkit.remote.agent import RemoteAgent

_TOOLS = "its tools run on its server"
_TEXTS = "its instructions cannot be replaced"
_MODEL = "it keeps its own model. The other roles take grader= and user="
_CALLS = "its model is called from its server"
_MEND = "Leave the case out with cases= or tags=, or examine the agent with agent.path."


def check_settings(settings: Settings) -> None:
    tools, limits, model = settings.tools, settings.limits, settings.model
    priced = model.price_in is not None or model.price_out is not None
    misfits = [
        (tools.stubs, "tools.stubs", "null", _TOOLS),
        (tools.backend, "tools.backend", "null", _TOOLS),
        (tools.recorded, "tools.recorded", "false", _TOOLS),
        (settings.cache, "cache", "false", "its replies cannot be recorded or replayed"),
        (settings.loop, "loop", "none", _TEXTS),
        (settings.instruction, "instruction", "null", _TEXTS),
        (settings.baseline, "baseline", "null", f"{_TEXTS}. The gate takes baseline_url="),
        (model.kind != "auto" or priced, "model", "auto", _MODEL),
        (settings.baseline_model, "baseline_model", "", f"{_CALLS}. The gate takes baseline_url="),
        (limits.cost, "limits.cost", "null", f"{_CALLS}, at a cost that is unknown"),
        (limits.tokens, "limits.tokens", "null", f"{_CALLS}, so no cap can be kept"),
        (limits.calls, "limits.calls", "null", f"{_CALLS}, so no cap can be kept"),
    ]
    for value, key, off, why in misfits:
        if value:
            mend = f"Drop it, or set {key}={off}." if off else "Drop it."
            raise BadInput(f"{key} cannot apply to the agent at agent.url: {why}. {mend}")
    if given := [name for name, service in settings.services.items() if service]:
        raise BadInput(f"The agent at agent.url has its own services. Drop {given[0]}.")
    if ALL not in (tools.live or ()):
        raise BadInput(
            "Nothing was sent: no stub reaches the agent at agent.url, so every tool of it "
            "really runs. If that is what you want, add tools.live=all."
        )


def check_case(
    agent: RemoteAgent, case: Case, needs: Mapping[str, Collection[Aspect]], forbidden: set[str]
) -> None:
    """`needs` holds what each of the case's judges must see, by its label."""
    setting = {
        "state": (case.state, "an initial state"),
        "events": (case.events, "earlier events"),
        "artifacts": (case.artifacts, "artifacts"),
        "tools": (case.tools, "stubs"),
    }
    for field, (value, words) in setting.items():
        if value and field not in agent.protocol.sets:
            raise BadInput(
                f"{case.id!r} has {words}, which {agent.protocol.title} cannot be given. {_MEND}"
            )
    if shared := [key for key in case.state if key.startswith("app:")]:
        raise BadInput(
            f"{case.id!r} sets {listed(shared, 5)}, which would change for every user of "
            f"{agent.url}. {_MEND}"
        )
    for label, aspects in needs.items():
        if lack := explain_lack(aspects, agent.unseen):
            raise BadInput(
                f"To grade {case.id!r} at {agent.url}, the judge {label} needs {lack}. {_MEND}"
            )
    watched = any("inner_calls" in aspects for aspects in needs.values())
    if watched and (unlisted := sorted(forbidden - {*agent.profile.tools, "transfer_to_agent"})):
        raise BadInput(
            f"{case.id!r} forbids {listed(unlisted, 5)}, which {agent.url} does not list among "
            "its tools. A call inside an AgentTool or a remote sub-agent cannot be seen. "
            f"Check the name. {_MEND}"
        )


def describe(agent: RemoteAgent, cases: Collection[Case]) -> list[str]:
    """What the user is told before the first message."""
    hidden = [words for aspect, words in WORDS.items() if aspect in agent.unseen]
    lines = [
        f"Every tool of {agent.name} really runs, at {agent.url} ({agent.protocol.title}). "
        f"Not shown from there: {listed(hidden, len(WORDS))}."
    ]
    if any(case.user_id != "user" or case.session_id for case in cases):
        lines.append("Each attempt has a new user and session, in place of those its case names.")
    return lines
