"""ADK's current evalset format. A shape is open where ADK's own model accepts extra keys."""

from typing import Any

from evalkit._util.adk_private import FRAMEWORK_CALLS
from evalkit._util.errors import suggest
from evalkit._util.files import is_comment
from evalkit.core.case import Case, ExpectedCall, Turn
from evalkit.core.stubs import RecordedCall
from evalkit.evalsets.extension import read_extension
from evalkit.evalsets.record import Record, Shape, snake, uncommented
from evalkit.evalsets.recorded import read_recorded

EVALSET = Shape(
    ("eval_set_id", "eval_cases"),
    open=True,
    expectations_go="State it in each case, or put criteria in test_config.json beside the file.",
)
CASE = Shape(
    (
        "eval_id",
        "conversation",
        "conversation_scenario",
        "session_input",
        "final_session_state",
        "rubrics",
        "evalkit",
    ),
    open=True,
    mistakes=dict.fromkeys(("final_state", "expected_final_state"), "final_session_state"),
    calls_go="a turn's 'intermediate_data'",
    expectations_go=(
        "A reference goes in a turn's 'final_response', and criteria in 'rubrics'. 'assert', "
        "'calls', 'changes', 'forbidden', 'critical' and your own 'facts' go under 'evalkit'."
    ),
)
SESSION = Shape(
    ("user_id", "state", "events"),
    unused=("app_name", "session_id"),
    open=True,
    mistakes=dict.fromkeys(("initial_state", "session_state"), "state"),
    expectations_go="The state to end in goes in the case's 'final_session_state'.",
)
TURN = Shape(
    ("user_content", "final_response", "intermediate_data", "rubrics"),
    unused=(
        "invocation_id",
        "creation_timestamp",
        "duration",
        "model_duration",
        "tool_duration",
        "app_details",
    ),
)
CONTENT = Shape(("parts",), unused=("role",))
PART = Shape(
    (
        "text",
        "thought",
        "function_call",
        "function_response",
        "inline_data",
        "file_data",
        "executable_code",
        "code_execution_result",
        "tool_call",
        "tool_response",
        "thought_signature",
        "audio_transcription",
        "media_processing",
        "media_resolution",
        "part_metadata",
        "speech_metadata",
        "video_metadata",
    )
)
STEPS = Shape(
    ("tool_uses", "invocation_events"), unused=("tool_responses", "intermediate_responses")
)
EVENT = Shape(
    ("content",),
    open=True,
    mistakes=dict.fromkeys(("parts", "function_call", "tool_call", "tool_calls"), "content"),
    calls_go="the 'function_call' parts of its 'content'",
)
EARLIER_EVENT = Shape(("author", "content"), open=True)
CALL = Shape(("name", "args"), unused=("id", "partial_args", "will_continue"))
RUBRIC = Shape(("rubric_id", "rubric_content", "description", "type"))
RUBRIC_CONTENT = Shape(("text_property",))
SCENARIO = Shape(("starting_prompt", "conversation_plan", "user_persona"))

PERSONAS = ("EXPERT", "NOVICE", "EVALUATOR")

# What lies under these keys of a part is the user's own.
_OPAQUE = ("args", "response", "part_metadata")

_BARE = dict(Case(id="", turns=[]))


def read_case(case: Record) -> Case:
    case_id = case.name("eval_id")
    invocations = list(case.children("conversation", TURN))
    if bool(invocations) == ("conversation_scenario" in case):
        raise case.error(
            "expected either a 'conversation' of one turn or more, or a 'conversation_scenario'."
        )
    ours = read_extension(case)
    facts = ours["facts"]
    if rubrics := _rubrics(case):
        facts["rubrics"] = rubrics
    if any(turn_rubrics := [_rubrics(turn) for turn in invocations]):
        facts["turn_rubrics"] = turn_rubrics
    session = case.child("session_input", SESSION)
    turns = list(map(_turn, invocations, read_recorded(invocations)))
    fields = dict(
        state=session.data("state"),
        user_id=_user_id(session),
        events=_earlier_events(session),
        scenario=None if invocations else _scenario(case.child("conversation_scenario", SCENARIO)),
        final_state=case.data("final_session_state") or None,
        session_id=_session_id(session),
        **ours,
    )
    # Pydantic remembers which fields were given, at half a kilobyte once they are over four.
    given = {key: value for key, value in fields.items() if value != _BARE[key]}
    return Case(id=case_id, turns=turns, **given)


def read_session(session: Record) -> tuple[str, dict[str, Any]]:
    """The user's id and the initial state, in the legacy formats."""
    if session.get("events", list):
        raise session.error(
            "in this format a session cannot start with earlier events. Make them turns.", "events"
        )
    return _user_id(session), session.data("state")


def _user_id(session: Record) -> str:
    return session.name("user_id") if session.values.get("user_id") else "user"


def _session_id(session: Record) -> str | None:
    given = session.find_unread("session_id")
    return str(given) if type(given) in (str, int) and str(given).strip() else None


def _earlier_events(session: Record) -> list[dict[str, Any]]:
    """Kept as written, since ADK reads them itself, in either spelling."""
    for event in session.children("events", EARLIER_EVENT):
        if not event.get("author", str):
            raise event.error("a session cannot start with earlier events that name no 'author'.")
        _parts(event, "content")
    return [uncommented(event) for event in session.get("events", list) or []]


def read_message(owner: Record, key: str) -> Turn:
    """The user's message under a key, as a turn that expects nothing."""
    said = _parts(owner, key)
    if not any(part.values for part in said):
        raise owner.error(f"expected {key!r} with the user's message in its 'parts'.")
    only_text = len(said) == 1 and said[0].values.keys() == {"text"}
    parts = None if only_text else [_in_snake_case(part.values) for part in said]
    return Turn(user=_text(said), parts=parts)


def read_reference(owner: Record, key: str) -> str | None:
    reference = _text(_parts(owner, key))
    return reference if reference.strip() else None


def _turn(written: Record, recorded: list[RecordedCall]) -> Turn:
    turn = read_message(written, "user_content")
    turn.reference = read_reference(written, "final_response")
    if "intermediate_data" in written:
        turn.calls = _calls(written.child("intermediate_data", STEPS))
    if recorded:
        turn.recorded = recorded
    return turn


def _parts(owner: Record, key: str) -> list[Record]:
    return list(owner.child(key, CONTENT).children("parts", PART))


def _text(parts: list[Record]) -> str:
    """Joined as ADK's ROUGE metric joins it: by line ends, and without thoughts."""
    texts = (part.get("text", str) for part in parts if not part.get("thought", bool))
    return "\n".join(filter(None, texts))


def _calls(steps: Record) -> list[ExpectedCall]:
    listed = list(steps.children("tool_uses", CALL))
    recorded = [
        part.child("function_call", CALL)
        for event in steps.children("invocation_events", EVENT)
        for part in _parts(event, "content")
        if "function_call" in part
    ]
    if listed and recorded:
        raise steps.error("expected calls in 'tool_uses' or in 'invocation_events', not in both.")
    calls = (
        ExpectedCall(name=each.name("name"), args=each.data("args"), any_args="args" not in each)
        for each in listed or recorded
    )
    return [call for call in calls if call.name not in FRAMEWORK_CALLS]


def _rubrics(owner: Record) -> list[dict[str, Any]]:
    return [_rubric(rubric) for rubric in owner.children("rubrics", RUBRIC)]


def _rubric(rubric: Record) -> dict[str, Any]:
    content = rubric.child("rubric_content", RUBRIC_CONTENT)
    return {
        "rubric_id": rubric.name("rubric_id"),
        "rubric_content": {"text_property": content.need("text_property", str)},
        **{key: rubric.need(key, str) for key in ("description", "type") if key in rubric},
    }


def _scenario(scenario: Record) -> dict[str, Any]:
    read = {key: scenario.need(key, str) for key in ("starting_prompt", "conversation_plan")}
    persona = scenario.values.get("user_persona")
    if persona is None:
        return read
    if not isinstance(persona, dict) and persona not in PERSONAS:
        problem = f"unknown persona {persona!r}. {suggest(str(persona), PERSONAS)}"
        raise scenario.error(problem, "user_persona")
    return {**read, "user_persona": _in_snake_case(persona)}


def _in_snake_case(value: Any) -> Any:
    if isinstance(value, list):
        return [_in_snake_case(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {snake(k): item for k, item in value.items() if item is not None and not is_comment(k)}
    return {key: item if key in _OPAQUE else _in_snake_case(item) for key, item in kept.items()}
