"""`task=gate`: whether `instruction` should replace `baseline`."""

from evalkit._util.errors import BadInput, Exit
from evalkit.config.settings import Settings
from evalkit.core.error_kinds import is_permanent
from evalkit.gate.gate import Gate
from evalkit.gate.policy import Policy
from evalkit.job import prepare
from evalkit.job.launch import launch
from evalkit.job.selection import identify_cases
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.runner.instructions import align
from evalkit.store.outcome import Outcome
from evalkit.store.records import Instructions


async def perform(settings: Settings, agent: object = None) -> Outcome:
    if settings.agent.url or settings.baseline_url:
        return await _compare_deployments(settings, agent)
    if not (settings.instruction or settings.baseline or settings.baseline_model):
        raise BadInput(
            "The gate needs a candidate. Set instruction= to a name or a file, "
            "or baseline_model= for a change of model."
        )
    context = prepare.build_context(settings, agent=agent, gated=True)
    gate = prepare_gate(settings, context)
    sides = [prepare.read_instructions(settings, context, k) for k in ("baseline", "instruction")]
    async with context.agent.closing_if_refused():
        baseline, candidate = await align(context.agent, sides, ask_toolsets=not settings.dry_run)
        return await _launch(settings, context, gate, baseline, candidate)


async def _compare_deployments(settings: Settings, agent: object) -> Outcome:
    if not (settings.agent.url and settings.baseline_url):
        raise BadInput(
            "To set one deployment against another, the gate needs both agent.url, for the "
            "candidate, and baseline_url."
        )
    if settings.agent.url == settings.baseline_url:
        raise BadInput("baseline_url is the same as agent.url, so there is nothing to ship.")
    context = prepare.build_context(settings, agent=agent, gated=True)
    return await _launch(settings, context, prepare_gate(settings, context), {}, {})


async def _launch(
    settings: Settings,
    context: RunContext,
    gate: Gate,
    baseline: Instructions,
    candidate: Instructions,
) -> Outcome:
    async def work(run: Run) -> Exit:
        decision = await gate.decide(run, baseline, candidate)
        return Exit.worst([decision.code, Exit.DONE if decision.decision == "ship" else Exit.NO])

    identity = {
        **identify_cases(settings, gate.cases),
        **gate.identity,
        "baseline": baseline,
        "instruction": candidate,
    }
    return await launch(
        settings, context, work, identity, stages=gate.list_stages(baseline, candidate)
    )


def prepare_gate(settings: Settings, context: RunContext) -> Gate:
    if settings.cache == "replay":
        raise BadInput("The gate measures afresh, so it cannot replay. Drop cache=replay.")
    hint = " To choose what a loop works on, see loop.cases." if settings.loop else ""
    if settings.cases is not None:
        raise BadInput(f"The gate examines the whole test split. Drop cases=.{hint}")
    if settings.tags is not None:
        raise BadInput(
            "The gate, which also ends every loop, examines the whole test split. "
            "Drop tags=, or set tags=null."
        )
    if settings.split not in (None, "test"):
        raise BadInput(f"The gate examines only the test split. Drop split={settings.split}.{hint}")
    policy = Policy(
        margin=settings.margin,
        tolerance=settings.gate.tolerance,
        sequential=settings.gate.sequential,
        is_permanent=is_permanent,
    )
    return Gate(
        context,
        prepare.build_baseline_context(settings, context),
        policy,
        repeats=settings.repeats,
        seed=settings.seed,
        runs_dir=settings.runs_dir,
    )
