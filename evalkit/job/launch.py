"""Opens the run folder that the config asks for, new or resumed, and has the runner fill it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.digest import digest
from evalkit._util.errors import BadInput, Exit
from evalkit._util.files import check_writable
from evalkit._util.phrases import listed
from evalkit.adk.agents.roster import read_roster
from evalkit.adk.tools.policy import IDENTITY as TOOL_IDENTITY
from evalkit.config.settings import ComponentSpec, MlflowOptions, Settings
from evalkit.dry_run.perform import plan_run
from evalkit.dry_run.workload import Stage
from evalkit.job.judge_version import list_binding_edits, read_judge_version
from evalkit.job.terminal_reporter import TerminalReporter
from evalkit.parts.judge import Judge
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.runner.execute import Work, execute_run
from evalkit.runner.judging import JudgeSet
from evalkit.runner.tool_notice import review_tools
from evalkit.store.agent_version import UNVERSIONED, AgentVersion
from evalkit.store.folder import RunFolder
from evalkit.store.outcome import Outcome
from evalkit.store.placement import PLACEMENT
from evalkit.store.provenance import new_manifest
from evalkit.store.records import CASE_FORMAT, FAILED_ONLY, JudgeVersion, Manifest, MendedJudges
from evalkit.store.run_ref import keep_ui_port
from evalkit.store.sent import list_unfinished

_SEQUENTIAL = "gate.sequential"


async def launch(
    settings: Settings,
    context: RunContext,
    work: Work,
    identity: Mapping[str, object],
    source: Manifest | None = None,
    stages: Sequence[Stage] = (),
) -> Outcome:
    """`identity` holds what a resume must find unchanged, under the words that an error would use.

    `source` is the run whose transcripts the work judges. `stages` tell a dry run of the work.
    """
    placement = PLACEMENT.get()
    prices = {"price_in", "price_out"}
    choices = [
        each.model_dump(mode="json", exclude=prices, exclude_none=True) if each else {}
        for each in (settings.model, settings.coach, settings.grader)
    ]
    if other := settings.baseline_model:
        choices.append(other.model_dump(mode="json", exclude=prices, exclude_none=True))
    if user := settings.user:
        choices.append({"user": user.model_dump(mode="json", exclude=prices, exclude_none=True)})
    audit = [each.label for each in context.judge_set.audit]
    identity = {
        **identity,
        "model": [choices, [(each.role, each.name) for each in context.models.in_use]],
        "judges": placement.as_on_driver(_identify(settings.judge)),
        "audit": [audit, placement.as_on_driver(_identify(settings.audit or []))],
        "seed": settings.seed,
        "repeats": settings.repeats,
        **context.tools.identify(context.measured),
    }
    if context.remote:
        identity["address"] = [(each.url, each.name) for each in context.remotes]
    if context.baseline_remote:
        identity["baseline"] = context.baseline_remote.version.id
    if settings.gate.sequential:  # to change the test on a resume would be a second chance to ship
        identity[_SEQUENTIAL] = True
    digests = {what: digest(value) for what, value in identity.items()}
    resumed = placement.begun or settings.resumed
    judges = read_judge_version(context.judge_set, settings.exam_paths)
    if resumed:
        _check_unchanged(resumed, digests, context.version)
        work = _check_judges(resumed, judges, context.judge_set, work)
        if context.remote:
            _warn_of_remote(resumed)
        manifest = resumed.manifest
    else:
        examined = None if settings.task.part.converses else context.under_test
        roster = read_roster(examined.app) if examined else None
        manifest = new_manifest(
            name=_run_name(settings),
            task=settings.task.name,
            config=settings.stored(),
            overrides=settings.overrides,
            models=context.models.in_use,
            agent=context.agent_name,
            agent_version=source.agent_version if source else context.version,
            roster=source.roster if source else roster,
            judge_version=judges,
            identity=digests,
            sweep=settings.sweep,
            job=settings.job,
            source=source.id if source else None,
            case_format=source.case_format if source else CASE_FORMAT,
            guarded=context.judge_set.guarded,
        )
        manifest = placement.adapt(manifest)
    if settings.dry_run:
        if resumed:
            history = resumed.history()
            stages = [stage.left_after(history) for stage in stages]
        return await plan_run(context, manifest, stages, settings.models, settings.runs_dir)
    if resumed:
        check_writable(resumed.path, "resume", folder=True)
    else:
        check_writable(settings.runs_dir, "runs_dir", folder=True)
        if settings.cache is True:
            check_writable(settings.cache_folder, "cache_dir", folder=True)
    notice = await review_tools(context, own_agent=settings.agent.kind != "default")
    folder = resumed or RunFolder.create(settings.runs_dir, manifest)
    keep_ui_port(settings.runs_dir, settings.ui.port)
    folder.on_append = placement.on_append
    mlflow = settings.mlflow if placement.uploads else MlflowOptions(enabled=False)
    reporter = TerminalReporter()
    reporter.introduce(folder, context, notice)
    return await execute_run(context, work, folder, mlflow, settings.runs_dir, reporter)


def _check_unchanged(
    folder: RunFolder, digests: Mapping[str, str], version: AgentVersion | None
) -> None:
    stored = dict.fromkeys([*TOOL_IDENTITY, _SEQUENTIAL]) | folder.manifest.identity
    changed = [what for what, old in stored.items() if digests.get(what) != old]
    then = folder.manifest.agent_version
    edits = then.list_changes(version) if then and version else []
    if changed or edits:
        named = f" Changed in the agent: {listed(edits, 10)}." if edits else ""
        raise BadInput(
            f"Cannot resume {folder.path}: its {' and '.join(changed) or 'agent'} changed, so old "
            f"and new attempts would not be comparable.{named} Undo the change, or start a new run."
        )
    if version and not then:
        terminal.warn(f"{UNVERSIONED}, other than in its instruction, model and stubs.")


def _warn_of_remote(folder: RunFolder) -> None:
    terminal.warn(
        "The agent has the same address, and tells the same of itself. Its code and its model "
        "cannot be checked: if it has been deployed anew, start a new run."
    )
    if cases := list_unfinished(folder.history()):
        terminal.warn(
            "A turn of these cases may have reached the agent, and its tools may have run. "
            f"They run again, in new sessions: {', '.join(cases)}."
        )


def _check_judges(folder: RunFolder, now: JudgeVersion, judge_set: JudgeSet, work: Work) -> Work:
    """The work, which first notes the judges' version if one of them was mended."""
    history = folder.history()
    if edits := list_binding_edits(history, now, judge_set):
        is_exam = folder.manifest.agent and history.main and len(history.exams) == 1
        again = f" To judge its answers again: task=rejudge run={folder.path}" if is_exam else ""
        raise BadInput(
            f"Cannot resume {folder.path}: its judges changed, so old and new verdicts would not "
            f"be comparable. Changed in the judges: {listed(edits, 10)}. Undo the change, or "
            f"start a new run.{again}"
        )
    if history.judge_version in (None, now):
        return work

    async def note_and_work(run: Run) -> Exit:
        run.note(MendedJudges(version=now), MendedJudges.key)
        return await work(run)

    return note_and_work


def _identify(judges: list[ComponentSpec[Judge]]) -> list[object]:
    return [[j.name, j.options.model_dump(mode="json", exclude_defaults=True)] for j in judges]


def _run_name(settings: Settings) -> str:
    """The user's, or as in "dinner checker+rating careful"."""
    words = [
        settings.world.name,
        "+".join(each.name for each in settings.judge if not each.chooser),
        settings.loop.name if settings.loop else "",
        settings.task.name if settings.task.part.names_run else "",
        Path(settings.instruction).stem if settings.instruction else "",
    ]
    words += [f"[{', '.join(settings.tags)}]"] if settings.tags else []
    name = settings.name or " ".join(filter(None, words))
    return f"{name} ({FAILED_ONLY})" if settings.only else name
