"""A table's row with a goal, which is a conversation with a simulated user."""

from collections.abc import Sequence
from typing import Any

from evalkit._util.errors import BadInput
from evalkit.core.case import Case
from evalkit.evalsets.adk import PERSONAS
from evalkit.evalsets.cells import Cell, to_text
from evalkit.evalsets.extra_columns import says_nothing

REFERENCE_LEAD = "At some point the agent tells the user this, and it never contradicts it: "
"""Makes a rubric of a reference, since nobody knows in which turn the answer will be due."""
_PERSONA_LEAD = "\n\nWho you are: "


def apply_goal(case: Case, goal: Cell | None, personas: Sequence[Cell]) -> Case:
    """`case` is the row, read as one turn. What that turn expects holds for the conversation."""
    personas = [cell for cell in personas if not says_nothing(cell)]
    if goal is None:
        if personas:
            heading = personas[0].heading
            raise BadInput(
                f"{heading!r} describes a simulated user, and the row has no 'goal' for one. Give "
                f"it a goal. If the column means something else, rename it 'fact:{heading}'."
            )
        return case
    [turn] = case.turns
    if turn.recorded:
        raise BadInput(
            "a row with a goal has no turn for a tool's recorded output. Move it to 'stubs'."
        )
    facts = dict(case.facts)
    if turn.reference:
        content = {"text_property": REFERENCE_LEAD + turn.reference}
        rubric = {"rubric_id": "reference", "rubric_content": content}
        facts["rubrics"] = [*facts.get("rubrics", ()), rubric]
    scenario = _write_scenario(turn.user, to_text(goal.value), personas)
    return case.model_copy(
        update={"turns": [], "scenario": scenario, "calls": turn.calls, "facts": facts}
    )


def _write_scenario(opening: str, goal: str, personas: Sequence[Cell]) -> dict[str, Any]:
    scenario = {"starting_prompt": opening, "conversation_plan": goal}
    persona = " ".join(to_text(cell.value) for cell in personas)
    if persona.upper() in PERSONAS:
        scenario["user_persona"] = persona.upper()
    elif persona:
        # A persona of ADK's would replace the simulator's rules, such as when to stop.
        scenario["conversation_plan"] += _PERSONA_LEAD + persona
    return scenario


def read_goal(case: Case) -> dict[str, Any]:
    """What `apply_goal` would make this scenario from, by the role of each column."""
    scenario = case.scenario or {}
    goal, _, persona = case.goal.partition(_PERSONA_LEAD)
    texts = (each["rubric_content"]["text_property"] for each in case.facts.get("rubrics", ()))
    references = (text for text in texts if text.startswith(REFERENCE_LEAD))
    return {
        "prompt": scenario.get("starting_prompt", ""),
        "goal": goal,
        "persona": scenario.get("user_persona") or persona,
        "reference": next(references, "").removeprefix(REFERENCE_LEAD),
    }


def list_rubrics(case: Case) -> list[dict[str, Any]]:
    """Without the one that stands for a goal's reference."""
    stands_for = REFERENCE_LEAD + read_goal(case)["reference"]
    rubrics = case.facts.get("rubrics", ())
    return [
        each
        for each in rubrics
        if not (case.scenario and each["rubric_content"]["text_property"] == stands_for)
    ]
