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
from evalkit.tasks.initialising import templates
from evalkit.tasks.initialising.fitting import FoundExam


def show_findings(
    agent: AgentUnderTest, inventory: Inventory, exam: FoundExam, draft: templates.Draft
) -> None:
    terminal.say(f"Agent: {agent.root_name}, at {draft.agent}")
    terminal.say(f"Tools: {listed(list(inventory.ordinary), 40) or 'none'}")
    if exam.cases:
        sources = [draft.world[key] for key in ("path", *SPLITS) if draft.world.get(key)]
        where = ", ".join(sources) or f"world={draft.world['kind']}"
        terminal.say(f"Cases: {len(exam.cases):,} in {where}")
    if draft.other_files:
        terminal.say(f"Also found, and not in the exam: {listed(list(draft.other_files), 10)}")
    terminal.say(f"Judges: {', '.join(draft.judges)}")
    for each in inventory.toolsets:
        terminal.warn(f"The tools of {each} could not be listed: {each.problem}")
    if inventory.beyond_reach:
        terminal.warn(
            "These act without a tool call, so no setting stops them: "
            f"{listed(inventory.beyond_reach, 40)}."
        )


def show_next_steps(
    target: Path, draft: templates.Draft, exam: FoundExam, unstubbed: list[str]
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
    if unstubbed:
        unless = ", where the cases recorded none" if draft.tools.get("recorded") else ""
        steps.append(
            f"In {draft.tools['stubs']}, write the results of {listed(unstubbed, 10)}{unless}. "
            "A tool that is safe to run can go in tools.live instead."
        )
    terminal.say("\nNext:")
    for number, step in enumerate([*steps, f"Run the exam: {command}"], 1):
        terminal.say(f"  {number}. {step}")
