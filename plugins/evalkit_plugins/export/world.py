"""A world as a folder for `adk eval` and `adk web`: its agent, its evalsets and our judges."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalkit._util.errors import BadInput
from evalkit.adk.agents import loading
from evalkit.core.case import Case, Split
from evalkit.evalsets import splits, to_evalset
from evalkit.export import folder, metrics
from evalkit.export.recipe import SIMULATED, Recipe
from evalkit.parts.judge import Judge
from evalkit.parts.world import World
from evalkit.store.records import Instructions

CONFIG = "test_config.json"
UNSEALED: tuple[Split, ...] = ("train", "val")


def export(
    agent: folder.AgentSpec,
    out: Path,
    instructions: Instructions,
    sets: dict[str, list[Case]],
    judges: Sequence[Judge],
    config: dict[str, Any],
    *,
    simulated: bool,
    caveats: str = "",
) -> None:
    """Writes the folder, with an evalset for each of `sets`."""
    # `auto` is settled now, so that the labels in these files stay true.
    if agent.model.kind == "auto" and not agent.options.path:
        config = config | {"model": {"kind": "simulated" if simulated else "gemini"}}
    note = f" {SIMULATED}" if simulated else ""
    summary = f"The {agent.world.part.name} world, for `adk eval` and `adk web`.{note}"
    summary += f" {caveats}" if caveats else ""
    documents = {
        f"{name}.evalset.json": _evalset(name, cases, out.name) | {"description": summary}
        for name, cases in sets.items()
    }
    documents[CONFIG] = _eval_config(judges, note)
    recipe = Recipe(
        task="export",
        agent=_absolute(agent.options.path) if agent.options.path else agent.world_spec,
        model=config["model"],
        seed=agent.seed,
        config=config,
    )
    files = folder.entry_files(summary, metrics.__name__)
    files |= folder.instruction_files(agent, instructions)
    files |= {name: _encoded(data) for name, data in documents.items()}
    folder.write(out, recipe, files)


def select_sets(world: World, split: Split | None, ids: list[str] | None) -> dict[str, list[Case]]:
    if not (split or world.declares_splits):
        return {"cases": splits.select(world, None, ids)}
    if split or ids is not None:
        return {split or "val": splits.select(world, split or "val", ids)}
    return {each: splits.cases_of(world, each) for each in UNSEALED}


def _evalset(name: str, cases: list[Case], app_name: str) -> dict[str, Any]:
    evalset = to_evalset(name, cases)
    for case in evalset["eval_cases"]:
        case["session_input"]["app_name"] = app_name
        for number, turn in enumerate(case.get("conversation", []), start=1):
            turn["invocation_id"] = metrics.turn_id(case["eval_id"], number)
    return evalset


def _eval_config(judges: Sequence[Judge], note: str) -> dict[str, Any]:
    thresholds: dict[str, float] = {}
    for judge in judges:
        if thresholds.setdefault(judge.label, judge.threshold) != judge.threshold:
            raise BadInput(
                f"These cases hold {judge.label} to several thresholds, and an ADK config has "
                "one. Export one evalset at a time, or set world.criteria."
            )
    code = {"name": f"{metrics.__name__}.judge"}
    return {
        "criteria": thresholds,
        "customMetrics": {
            label: {"codeConfig": code, "description": f"evalkit's {label} judge.{note}"}
            for label in thresholds
        },
    }


def _absolute(spec: str) -> str:
    """`agent.path` as it reads from any folder. A module's name is left as it is."""
    on_disk = Path(loading.split(spec)[0]).expanduser().exists()
    return str(Path(spec).expanduser().absolute()) if on_disk else spec


def _encoded(data: object) -> bytes:
    return (json.dumps(data, indent=2, ensure_ascii=False) + "\n").encode()
