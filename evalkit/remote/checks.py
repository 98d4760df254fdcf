"""Refuses, before anything is sent, what cannot hold for an agent that runs elsewhere."""

from collections.abc import Collection, Mapping

from evalkit._util.errors import BadInput
from evalkit._util.phrases import listed
from evalkit.core.case import Case
from evalkit.core.unseen import WORDS, Aspect, explain_lack
from evalkit.remote.agent import RemoteAgent

_MEND = "Leave the case out with cases= or tags=, or examine the agent with agent.path."


def check_case(
    agent: RemoteAgent, case: Case, needs: Mapping[str, Collection[Aspect]], forbidden: set[str]
) -> None:
    """`needs` holds what each of the case's judges must see, by its label."""
    setting = {
        "state": (case.state, "an initial state"),
        "events": (case.events, "earlier events"),
        "artifacts": (case.artifacts, "artifacts"),
        "tools": (case.tools, "stubs"),
        "probe": (case.probe and case.probe.tool, "a probe of a tool"),
    }
    for field, (value, words) in setting.items():
        if value and field not in agent.protocol.sets:
            raise BadInput(
                f"{case.id!r} has {words}, which {agent.protocol.title} cannot be given. {_MEND}"
            )
    if case.changes is not None:
        raise BadInput(f"{case.id!r} states changes, which {agent.url} cannot show. {_MEND}")
    if shared := [key for key in case.state if key.startswith("app:")]:
        raise BadInput(
            f"{case.id!r} sets {listed(shared, 5)}, which would change for every user of "
            f"{agent.url}. {_MEND}"
        )
    if shared := [key for key in case.final_state or () if key.startswith("app:")]:
        raise BadInput(
            f"{case.id!r} expects {listed(shared, 5)}, which any other user of {agent.url} "
            f"may have set. {_MEND}"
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
