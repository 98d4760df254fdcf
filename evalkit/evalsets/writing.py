"""Cases as an evalset that ADK's own loader accepts."""

from collections.abc import Iterable
from typing import Any

from evalkit.core.case import Case, Turn
from evalkit.evalsets.extension import write_extension
from evalkit.evalsets.recorded import write_steps


def to_evalset(set_id: str, cases: Iterable[Case]) -> dict[str, Any]:
    """JSON data that `read_cases` reads back. What ADK has no key for goes under "evalkit"."""
    return {"eval_set_id": set_id, "eval_cases": [_case(case, set_id) for case in cases]}


def _case(case: Case, app_name: str) -> dict[str, Any]:
    facts = dict(case.facts)
    rubrics = facts.pop("rubrics", None)
    turn_rubrics = facts.pop("turn_rubrics", None) or [[]] * len(case.turns)
    turns = [
        _turn(*each) for each in zip(case.turns, write_steps(case.turns), turn_rubrics, strict=True)
    ]
    return _present(
        eval_id=case.id,
        conversation=None if case.scenario else turns,
        conversation_scenario=case.scenario,
        session_input=_present(
            app_name=app_name,
            user_id=case.user_id,
            session_id=case.session_id,
            state=case.state,
            events=case.events or None,
        ),
        final_session_state=case.final_state,
        rubrics=rubrics,
        evalkit=write_extension(case, facts) or None,
    )


def _turn(turn: Turn, steps: dict[str, Any], rubrics: list[dict[str, Any]]) -> dict[str, Any]:
    written = {"user_content": {"role": "user", "parts": turn.parts or [{"text": turn.user}]}}
    expected: dict[str, Any] = {}
    if turn.reference is not None:
        expected["final_response"] = {"role": "model", "parts": [{"text": turn.reference}]}
    if turn.calls is not None:
        expected["intermediate_data"] = steps
    if rubrics:
        expected["rubrics"] = rubrics
    return written | expected


def _present(**values: object) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
