"""A world as a folder for `adk eval` and `adk web`: its agent, its evalsets and our judges."""

import json
from pathlib import Path
from typing import Any

from evalkit._util.errors import BadInput
from evalkit.adk.agents import loading
from evalkit.core.case import Case, Split
from evalkit.evalsets import splits, to_evalset
from evalkit.runner.context import RunContext
from evalkit.store.records import Instructions
from evalkit.tasks.exporting import folder, metrics
from evalkit.tasks.exporting.recipe import SIMULATED, Recipe

CONFIG = "test_config.json"
UNSEALED: tuple[Split, ...] = ("train", "val")

STABLE_NAME = "evalkit.export.metrics"
"""What an exported folder imports. It forwards to `metrics`, wherever that lives."""


def export(
    setup: RunContext, out: Path, instructions: Instructions, *, with_test: bool = False
) -> dict[str, list[Case]]:
    """Writes the folder, and gives the cases of each evalset in it."""
    settings = setup.settings
    sets = _sets(setup)
    if with_test:
        sets.setdefault("test", splits.cases_of(setup.world, "test"))
    setup.check_cases([case for cases in sets.values() for case in cases])
    config = settings.stored() | {"task": "run", "run": None, "cache": False}
    config.pop(settings.task, None)
    simulated = any(each.simulated for each in setup.models.in_use if each.role == "agent")
    # `auto` is settled now, so that the labels in these files stay true.
    if settings.model.kind == "auto" and not settings.agent.path:
        config["model"] = {"kind": "simulated" if simulated else "gemini"}
    note = f" {SIMULATED}" if simulated else ""
    summary = f"The {setup.world.name} world, for `adk eval` and `adk web`.{note}"
    documents = {
        f"{name}.evalset.json": _evalset(name, cases, out.name) | {"description": summary}
        for name, cases in sets.items()
    }
    documents[CONFIG] = _eval_config(setup, note)
    recipe = Recipe(
        task="export",
        agent=_absolute(settings.agent.path)
        if settings.agent.path
        else folder.world_spec(settings),
        model=config["model"],
        seed=settings.seed,
        config=config,
    )
    files = folder.entry_files(summary, STABLE_NAME)
    files |= folder.instruction_files(setup, instructions)
    files |= {name: _encoded(data) for name, data in documents.items()}
    folder.write(out, recipe, files)
    return sets


def _sets(setup: RunContext) -> dict[str, list[Case]]:
    world, split, ids = setup.world, setup.settings.split, setup.settings.cases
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


def _eval_config(setup: RunContext, note: str) -> dict[str, Any]:
    thresholds: dict[str, float] = {}
    for judge in setup.judge_set.judges:
        if thresholds.setdefault(judge.label, judge.threshold) != judge.threshold:
            raise BadInput(
                f"These cases hold {judge.label} to several thresholds, and an ADK config has "
                "one. Export one evalset at a time, or set world.criteria."
            )
    code = {"name": f"{STABLE_NAME}.judge"}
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
