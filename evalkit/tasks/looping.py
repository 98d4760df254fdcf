"""Checks all that `loop=` needs, before anything is spent."""

from evalkit._util.errors import BadInput
from evalkit.adk.agents.inventory import list_tools
from evalkit.config.settings import ComponentSpec, Settings
from evalkit.core.loop import Loop
from evalkit.runner.context import RunContext
from evalkit.runner.study.guidance import read_guidance
from evalkit.runner.study.loop_run import LoopRun
from evalkit.runner.study.syllabus import gather
from evalkit.tasks.calibration.subjects import calibration_warnings
from evalkit.tasks.gate import prepare_gate
from evalkit.tasks.prepare import read_instructions


def prepare_loop(settings: Settings, context: RunContext, spec: ComponentSpec[Loop]) -> LoopRun:
    if settings.cases is not None:
        raise BadInput("cases= belongs to a plain exam. Name a loop's cases with loop.cases.")
    if settings.split is not None:
        raise BadInput("A loop learns on train and ends at the gate on test. Drop split=.")
    # A world may set it for its plain exams, so only one that was typed is a mistake.
    typed = "fail_under" in settings.given
    if typed and settings.fail_under is not None:
        raise BadInput("fail_under= belongs to a plain exam. After a loop, the gate decides.")
    baseline = read_instructions(settings, context)
    syllabus = gather(context, spec.options, baseline, settings.seed)
    guidance = read_guidance(spec.options, baseline, list_tools(context.agent.app))
    gate = prepare_gate(settings, context)
    loop = spec.part(spec.options)
    plan = loop.plan(syllabus)
    coach = context.models.for_role("coach") if loop.coached else None
    warnings = calibration_warnings(
        settings.judge, context.world, context.models, settings.runs_dir
    )
    return LoopRun(
        spec.name, spec.options, loop, plan, baseline, syllabus, gate, coach, warnings, guidance
    )
