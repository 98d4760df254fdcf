"""What a case expects, as MLflow's expectations."""

from typing import Any

from evalkit.core.case import Case
from evalkit.evalsets.mlflow_records import FACT_LEAD


def name_for_scorers(case: Case) -> dict[str, Any]:
    """Under the names that MLflow's own scorers read, beside the case's facts."""
    found = {name: fact for name, fact in case.facts.items() if not name.endswith("rubrics")}
    if case.turns and case.turns[-1].reference:
        found["expected_response"] = case.turns[-1].reference
    is_whole = case.calls is not None or all(turn.calls is not None for turn in case.turns)
    if is_whole and (calls := case.expected_calls) is not None:
        found["expected_tool_calls"] = [{"name": c.name, "arguments": c.args} for c in calls]
    for rubric in case.facts.get("rubrics") or ():
        text = rubric["rubric_content"]["text_property"]
        name = "expected_facts" if text.startswith(FACT_LEAD) else "guidelines"
        found[name] = [*found.get(name, ()), text.removeprefix(FACT_LEAD)]
    return found


def name_all(case: Case) -> dict[str, Any]:
    """With those that only people and our own judges read."""
    found = name_for_scorers(case)
    if case.assertions:
        found |= case.assertions.model_dump(exclude_defaults=True)
    found |= {"expected_state": case.final_state, "forbidden": case.forbidden or None}
    found["changes"] = case.changes
    if len(case.turns) > 1:
        turns = (
            t.model_dump(include={"reference", "calls"}, exclude_none=True) for t in case.turns
        )
        by_turn = {f"message {n}": turn for n, turn in enumerate(turns, 1) if turn}
        found["expected_by_turn"] = by_turn or None
    return {name: value for name, value in found.items() if value is not None}
