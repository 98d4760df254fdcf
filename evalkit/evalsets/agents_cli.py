"""The datasets of Google's agents-cli, which are `EvaluationDataset`s of the Vertex AI SDK."""

from typing import Any

from evalkit._util.digest import digest
from evalkit.core.case import Case, hash_as_typed
from evalkit.evalsets import adk
from evalkit.evalsets.extension import read_extension
from evalkit.evalsets.record import Record, Shape, snake, uncommented

CASE = Shape(
    (
        *("eval_case_id", "prompt", "reference", "agent_data", "conversation_history"),
        *("user_scenario", "rubric_groups", "system_instruction", "evalkit"),
    ),
    # What an earlier run of the agent left in the file.
    unused=("responses", "intermediate_events", "agent_info"),
    open=True,
    mistakes=dict.fromkeys(("expected", "expected_response", "final_response"), "reference"),
    calls_go="an ADK evalset or a table",
    expectations_go="'assert', 'forbidden', 'critical' and your own 'facts' go under 'evalkit'.",
)
REFERENCE = Shape(("response",))
AGENT_DATA = Shape(("turns",), unused=("agents",))
TURN = Shape(("events",), unused=("turn_index", "turn_id"))
EVENT = Shape(
    ("author", "content", "state_delta"),
    unused=("event_time", "active_tools", "turn_id", "creation_timestamp"),
)
SCENARIO = Shape(("starting_prompt", "conversation_plan"), unused=("test_case_title",))
GROUP = Shape(("rubrics",), unused=("group_id", "display_name"))
RUBRIC = Shape(("rubric_id", "content"), unused=("type", "importance"))
RUBRIC_CONTENT = Shape(("property",))
PROPERTY = Shape(("description",))

_SIGNS = {"eval_case_id", "prompt", "agent_data", "user_scenario"}
_ADKS = {"eval_id", "conversation", "conversation_scenario"}


def is_dataset(cases: list[Any]) -> bool:
    keys = {snake(str(key)) for case in cases[:1] if isinstance(case, dict) for key in case}
    return bool(keys & _SIGNS) and not keys & _ADKS


def read_case(case: Record) -> Case:
    if "system_instruction" in case:
        raise case.error(
            "agents-cli's 'system_instruction' has no meaning here, since the agent has its own. "
            "Remove it, and give instruction=FILE to try another."
        )
    if case.find_unread("session_input"):
        raise case.error(
            "agents-cli has no 'session_input'. Set state with an event's 'state_delta'."
        )
    fields = read_extension(case)
    others = {key: value for key, value in case.unread().items() if value is not None}
    facts = {key: value for key, value in others.items() if snake(key) not in CASE.unused}
    if reserved := facts.keys() & {"rubrics", "turn_rubrics"}:
        raise case.error(f"unknown key {min(reserved)!r}. Did you mean 'rubric_groups'?")
    if rubrics := _read_rubrics(case):
        facts["rubrics"] = rubrics
    fields["facts"] |= uncommented(facts)
    fields |= _read_scenario(case) if "user_scenario" in case else _read_conversation(case)
    read = Case(id="", **fields)
    # By what is asked and expected, so that adding or sorting cases moves none to another split.
    unnamed = f"case-{digest([hash_as_typed(read), [turn.reference for turn in read.turns]])[:8]}"
    read.id = case.name("eval_case_id") if "eval_case_id" in case else unnamed
    return read


def _read_scenario(case: Record) -> dict[str, Any]:
    if "reference" in case:
        raise case.error("a 'user_scenario' has no fixed turn for a 'reference'. Remove one.")
    scenario = case.child("user_scenario", SCENARIO)
    return {"turns": [], "scenario": {key: scenario.need(key, str) for key in SCENARIO.keys}}


def _read_conversation(case: Record) -> dict[str, Any]:
    """The user's last messages are the turns. What comes before them starts the session."""
    if "agent_data" in case and "prompt" in case:
        raise case.error(
            "a 'prompt' beside 'agent_data' is agents-cli's trace of a run. Give the dataset "
            "that it was generated from, or keep one of the two."
        )
    turns = case.child("agent_data", AGENT_DATA).children("turns", TURN)
    events = [
        *case.children("conversation_history", EVENT),
        *(event for turn in turns for event in turn.children("events", EVENT)),
    ]
    state = {key: value for event in events for key, value in event.data("state_delta").items()}
    earlier = [event for event in events if "content" in event]
    asked = [adk.read_message(case, "prompt")] if "prompt" in case else []
    while "prompt" not in case and earlier and _author(earlier[-1]) == "user":
        asked.insert(0, adk.read_message(earlier.pop(), "content"))
    if not asked:
        raise case.error(
            "expected a 'prompt', or 'agent_data' that ends with the user's message. One that "
            "ends with the agent's is agents-cli's trace of a run, and leaves nothing to answer."
        )
    asked[-1].reference = adk.read_reference(case.child("reference", REFERENCE), "response")
    history = [
        {"author": _author(event), "content": uncommented(event.need("content", dict))}
        for event in earlier
    ]
    return {"turns": asked, "state": state, "events": history}


def _author(event: Record) -> str:
    if "author" not in event and event.data("content").get("role") == "user":
        return "user"
    return event.name("author")


def _read_rubrics(case: Record) -> list[dict[str, Any]]:
    """In the shape of ADK's. An id is unique only in its group."""
    groups = case.data("rubric_groups")
    rubrics = []
    for name, written in groups.items():
        group = Record(written, GROUP, case.file, f"{case.place}.rubric_groups.{name}")
        for n, rubric in enumerate(group.children("rubrics", RUBRIC), start=1):
            own = rubric.name("rubric_id") if "rubric_id" in rubric else f"rubric_{n}"
            content = rubric.child("content", RUBRIC_CONTENT).child("property", PROPERTY)
            rubrics.append(
                {
                    "rubric_id": f"{name}.{own}" if len(groups) > 1 else own,
                    "rubric_content": {"text_property": content.need("description", str)},
                }
            )
    return rubrics
