"""`dry_run=true`: says what a checked run would do and cost, in place of making it."""

from collections.abc import Sequence
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import Exit
from evalkit._util.phrases import counted
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.config.models import Limits
from evalkit.config.settings import ModelSettings
from evalkit.core.usage import Role
from evalkit.dry_run import display
from evalkit.dry_run.earlier import find_earlier
from evalkit.dry_run.estimator import Estimator
from evalkit.dry_run.plan import Estimate, Plan
from evalkit.dry_run.workload import Stage
from evalkit.reports import console
from evalkit.runner import tool_notice
from evalkit.runner.context import RunContext
from evalkit.store.outcome import Outcome
from evalkit.store.records import Manifest
from evalkit.store.sweep import JobSummary


async def plan_run(
    context: RunContext,
    manifest: Manifest,
    stages: Sequence[Stage],
    settings: ModelSettings,
    runs_dir: Path,
) -> Outcome:
    """`manifest` is the one that the run would have."""
    try:
        inventory, live_tools, notice = _review_tools(context)
        earlier = find_earlier(runs_dir, manifest)
        estimator = Estimator(context, manifest, earlier, inventory)
        parts: dict[Role, list[Estimate]] = {}
        for stage in stages:
            for role, estimate in estimator.estimate(stage).items():
                parts.setdefault(role, []).append(_allow_for_cache(estimate, stage, settings))
    finally:
        await context.close_agent()
        await context.models.close()
    roles = {role: Estimate.add_up(estimates) for role, estimates in parts.items()}
    bounds = [stage.attempts for stage in stages if stage.attempts]
    plan = Plan(
        **dict(Estimate.add_up(list(roles.values()))),
        attempts=sum(most for _, most in bounds) if len(bounds) == len(stages) else None,
        fewest_attempts=sum(fewest for fewest, _ in bounds),
        live_tools=live_tools,
        roles=roles,
        simulated=manifest.simulated,
        currency=settings.known_currency,
    )
    console.show_header(manifest, context.models.in_use)
    for line in notice:
        terminal.say(line, "yellow")
    display.show(plan, "Dry run: nothing was called, and no run was stored.")
    _warn_of_caps(plan, settings.limits)
    display.show_basis(plan)
    return Outcome(Exit.DONE, {"name": manifest.name, "plan": plan.model_dump(mode="json")})


def _review_tools(context: RunContext) -> tuple[Inventory | None, list[str], list[str]]:
    """The agent's tools, those that may really run, and what to say of them."""
    if not context.calls_agent:
        return None, [], []
    if remote := context.remote:
        live = [*remote.profile.tools] or [f"every tool of {remote.name}"]
        return None, live, tool_notice.describe_remotes(context)
    # Toolsets are named and not asked, since asking one starts its server.
    found = list_tools(context.agent.app), context.tools, context.cases
    warnings = tool_notice.check_tools(*found)
    return (
        found[0],
        tool_notice.list_live_tools(*found),
        tool_notice.describe_tools(*found) + warnings,
    )


def _allow_for_cache(estimate: Estimate, stage: Stage, settings: ModelSettings) -> Estimate:
    if settings.cache == "replay":
        return Estimate(basis=["cache=replay calls no model."])
    if stage.fresh or not (settings.cache and any(settings.cache_folder.glob("*/*.json"))):
        return estimate
    return Estimate(
        model_calls=estimate.model_calls and (0, estimate.model_calls[1]),
        cost=estimate.cost and (0, estimate.cost[1]),
        unpriced=estimate.unpriced,
        basis=[*estimate.basis, "The cache may hold any of the replies, outside a gate."],
    )


def _warn_of_caps(plan: Plan, limits: Limits) -> None:
    caps = [("calls", limits.calls, plan.model_calls), ("cost", limits.cost, plan.cost)]
    for key, cap, needed in caps:
        if cap and needed and needed[1] > cap:
            likely = "would probably" if needed[0] > cap else "may"
            terminal.warn(f"limits.{key}={cap:g} {likely} stop the run before its end.")


def plan_sweep(jobs: Sequence[tuple[JobSummary, Plan | None]]) -> Outcome:
    """A job that was refused has no plan, and the sweep then has no total."""
    plans = [plan for _, plan in jobs if plan]
    total = Plan.combine(plans) if len(plans) == len(jobs) else None
    display.show_jobs(jobs)
    if total:
        display.show(total, f"Dry run of {counted(len(jobs), 'job')}, in all:")
    report = {
        "plan": total and total.model_dump(mode="json"),
        "jobs": [
            row.model_dump(mode="json", include={"job", "exit_code", "stopped"})
            | {"plan": plan and plan.model_dump(mode="json")}
            for row, plan in jobs
        ],
    }
    return Outcome(Exit.worst(Exit(row.exit_code) for row, _ in jobs), report)
