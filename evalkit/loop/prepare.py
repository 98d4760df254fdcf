"""Checks all that `loop=` needs, before anything is spent."""

from evalkit._util.errors import BadInput
from evalkit.adk.agents.inventory import list_tools
from evalkit.config.settings import ComponentSpec, Settings
from evalkit.gate.perform import prepare_gate
from evalkit.job.prepare import read_instructions
from evalkit.job.selection import identify_cases
from evalkit.loop.guidance import read_guidance
from evalkit.loop.perform import LoopRun
from evalkit.loop.starting_texts import choose_texts
from evalkit.loop.syllabus import gather
from evalkit.parts.loop import Loop
from evalkit.runner.context import RunContext
from evalkit.store.upgrade import check_loop_resumes


async def prepare_loop(
    settings: Settings, context: RunContext, spec: ComponentSpec[Loop], warnings: list[str]
) -> LoopRun:
    """`warnings` are about its judges. It may start toolsets' servers, which the caller closes."""
    if settings.cases is not None:
        raise BadInput("cases= belongs to a plain exam. Name a loop's cases with loop.cases.")
    if settings.split is not None:
        raise BadInput("A loop learns on train and ends at the gate on test. Drop split=.")
    if settings.resumed:
        check_loop_resumes(settings.resumed.manifest)
    agent, options = context.agent, spec.options
    given = read_instructions(settings, context)
    gate = prepare_gate(settings, context)
    inventory = list_tools(agent.app)
    if not settings.dry_run:
        inventory = await inventory.with_toolsets()
    texts = agent.list_texts(inventory) | given
    start = choose_texts(agent, options, inventory, texts)
    syllabus = gather(context, options, start, settings.seed)
    guidance = read_guidance(options, texts, start)
    loop = spec.part(options)
    plan = loop.plan(syllabus)
    coach = context.models.for_role("coach") if loop.coached else None
    baseline = given | start
    cases = identify_cases(settings, syllabus.train, syllabus.val, gate.cases)
    return LoopRun(
        spec.name, options, loop, plan, baseline, syllabus, gate, coach, warnings, guidance, cases
    )
