"""What `task=init` found, and what is left for the user to do."""

import shlex
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.options import absolute
from evalkit._util.phrases import listed
from evalkit.adk.agents.inventory import Inventory
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.config.project.file import NAME
from evalkit.core.case import SPLITS
from evalkit.reports.console import shortest
from evalkit.tasks.init import templates
from evalkit.tasks.init.fitting import BackendChoice, FoundExam


def show_findings(
    agent: AgentUnderTest, inventory: Inventory, exam: FoundExam, draft: templates.Draft
) -> None:
    terminal.say(f"Agent: {agent.root_name}, at {draft.agent}")
    terminal.say(f"Tools: {listed(list(inventory.ordinary), 40) or 'none'}")
    if exam.cases:
        sources = [draft.world[key] for key in ("path", *SPLITS) if draft.world.get(key)]
        where = ", ".join(sources) or f"world={draft.world['kind']}"
        goals = sum(case.scenario is not None for case in exam.cases)
        played = f", {goals:,} with a simulated user" if goals else ""
        terminal.say(f"Cases: {len(exam.cases):,} in {where}{played}")
    if draft.other_files:
        terminal.say(f"Also found, and not in the exam: {listed(list(draft.other_files), 10)}")
    if backend := draft.tools.get("backend"):
        terminal.say(f"Backend: {backend}")
    terminal.say(f"Judges: {', '.join(draft.judges)}")
    for each in inventory.toolsets:
        terminal.warn(f"The tools of {each} could not be listed: {each.problem}")
    if inventory.beyond_reach:
        terminal.warn(
            "These act without a tool call, so no setting stops them: "
            f"{listed(inventory.beyond_reach, 40)}."
        )


def show_next_steps(
    target: Path,
    draft: templates.Draft,
    exam: FoundExam,
    backend: BackendChoice,
    unstubbed: list[str],
) -> None:
    command = "python -m evalkit"
    if target != absolute(NAME):
        command += " " + shlex.quote(f"config={shortest(target)}")
    steps = []
    if not exam.cases:
        steps.append(
            "No cases were found. Set world.path to a table with the columns question and "
            f"must mention, or have some drafted: {command} task=generate"
        )
    elif not exam.is_gradable and draft.judges == {"auto": {}}:
        steps.append(
            "The cases say nothing of a good answer. Give them a `must mention`, a "
            "`reference` or a `rubric`."
        )
    steps += _list_tool_steps(draft, backend, unstubbed)
    if any(case.scenario is not None for case in exam.cases) and "user" not in draft.rest:
        steps.append("To have another model than the agent's play the user, set user=.")
    terminal.say("\nNext:")
    for number, step in enumerate([*steps, f"Run the exam: {command}"], 1):
        terminal.say(f"  {number}. {step}")


def _list_tool_steps(
    draft: templates.Draft, backend: BackendChoice, unstubbed: list[str]
) -> list[str]:
    if backend.skeleton and backend.spec:
        return [f"The cases expect changes. Fill in the methods of {shortest(backend.skeleton)}."]
    steps = []
    if unstubbed and backend.loaded and backend.loaded.is_context_manager:
        steps.append(
            f"If the backend gives them a database of their own, list {listed(unstubbed, 10)} in "
            f"tools.live. Write the results of any other in {draft.tools['stubs']}."
        )
    elif unstubbed:
        unless = ", where the cases recorded none" if draft.tools.get("recorded") else ""
        steps.append(
            f"In {draft.tools['stubs']}, write the results of {listed(unstubbed, 10)}{unless}. "
            "A tool that is safe to run can go in tools.live instead."
        )
    if draft.other_backends and (unstubbed or not backend.skeleton):
        filled = f", after filling in {shortest(backend.skeleton)}" if backend.skeleton else ""
        steps.append(
            "If the tools must remember what they changed, set tools.backend to "
            f"{' or '.join(draft.other_backends)}{filled}."
        )
    return steps
