"""From the config to what the runner works with. All is checked before the first model call."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from google.adk.apps import App

from evalkit._util import interrupts
from evalkit._util.errors import BadInput, Exit
from evalkit.adk.agents.fresh_backend import FreshBackend
from evalkit.adk.agents.services import Services
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.adk.agents.version import read_version
from evalkit.adk.models import credentials
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.tools.policy import ToolPolicy, read_stub_file
from evalkit.config.settings import Settings, choose
from evalkit.core.case import Case
from evalkit.evalsets import splits
from evalkit.job import selection
from evalkit.job.selection import build_world
from evalkit.parts.world import World
from evalkit.runner import instructions
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.runner.judging import JudgeSet
from evalkit.stats.totals import Totals
from evalkit.store.agent_version import AgentVersion
from evalkit.store.records import Exam, Instructions


@interrupts.at_once()
def build_context(
    settings: Settings,
    agent: object = None,
    *,
    gated: bool = False,
    access: type[ModelAccess] = ModelAccess,
) -> RunContext:
    """For a run that calls the agent. `gated` says that it ends at the gate."""
    if settings.agent.url:
        return _build_remote_context(settings, agent, gated, access)
    world = build_world(settings)
    loaded = load_agent(settings, world, agent)
    credentials.load_dotenv(Path.cwd())
    models = access(settings.models, world, loaded.root_model)
    loaded.instrumented(models, {})  # checks the credentials of every model in the tree
    tools, version = read_tools(settings, loaded)
    if tools.backend:
        world.backend = FreshBackend(lambda: (tools, loaded.app))
    judge_set = _build_judges(settings, world, models, gated)
    tools = replace(tools, forbidden=partial(_forbidden, world, judge_set))
    services = Services(**settings.services)
    return RunContext(world, models, judge_set, loaded, tools, services, version)


def _build_remote_context(
    settings: Settings, agent: object, gated: bool, access: type[ModelAccess]
) -> RunContext:
    from evalkit.job.remote import check_settings, connect  # late: an exam in process needs neither

    if agent is not None:
        raise BadInput("Give an agent object or agent.url, not both.")
    check_settings(settings)
    world = build_world(settings)
    credentials.load_dotenv(Path.cwd())
    models = access(settings.models, world)
    remote, other = connect(settings, models, "agent.url"), None
    if settings.baseline_url and settings.task.part.gates:
        other = connect(settings, models, "baseline_url")
    judge_set = _build_judges(settings, world, models, gated)
    forbidden = partial(_forbidden, world, judge_set)
    tools = ToolPolicy(settings.tools, forbidden=forbidden, live=settings.tools.live)
    return RunContext(
        world,
        models,
        judge_set,
        tools=tools,
        version=remote.version,
        remote=remote,
        baseline_remote=other,
    )


def _build_judges(settings: Settings, world: World, models: ModelAccess, gated: bool) -> JudgeSet:
    audit = settings.audit
    if gated and audit is None:  # the user has named none in place of the world's
        audit = [choose("judge", name, {}, "audit") for name in world.audit]
    return JudgeSet.build(settings.judge, audit, world, models)


def build_offline_context(settings: Settings, *, judged: bool = True) -> RunContext:
    """Checks what an exam would, but asks for no key, since nothing is called from here."""
    offline = {"cache": "replay", "judge": settings.judge if judged else [], "audit": []}
    return build_context(settings.model_copy(update=offline))


def read_tools(settings: Settings, agent: AgentUnderTest) -> tuple[ToolPolicy, AgentVersion]:
    """The rules for the agent's tool calls, and the version that their results belong to."""
    stubs = read_stub_file(settings.tools)
    version = read_version(agent, stubs, settings.exam_paths, settings.tools.backend)
    return ToolPolicy.read(settings.for_tools, version), version


def build_baseline_context(settings: Settings, context: RunContext) -> RunContext | None:
    """For the gate's baseline side, if it has another model or address."""
    if context.baseline_remote:
        return replace(context, remote=context.baseline_remote, baseline_remote=None)
    if settings.baseline_model in (None, settings.model):
        return None
    agent, models = context.agent, context.models.for_baseline()
    if settings.agent.kind == "default":  # a world builds its agent for the model that will answer
        as_baseline = settings.model_copy(update={"model": settings.baseline_model})
        agent = load_agent(as_baseline, context.world)
    agent.instrumented(models, {})
    return replace(context, models=models, under_test=agent)


def build_judging_context(settings: Settings) -> RunContext:
    """For a run that only judges. The agent is loaded, if there is one, to lend its model."""
    world = settings.world.part(settings.world.options)
    offer_backend(settings, world)
    users_model = load_agent(settings, world).root_model if settings.agent.path else None
    credentials.load_dotenv(Path.cwd())
    models = ModelAccess(settings.models, world, users_model)
    return RunContext(world, models, JudgeSet.build(settings.judge, settings.audit, world, models))


def offer_backend(
    settings: Settings, world: World, agent: AgentUnderTest | None = None
) -> FreshBackend | None:
    """Sets `world.backend` for a task that may do without the agent, and loads that if need be."""

    def load() -> tuple[ToolPolicy, App | None]:
        app = None
        with suppress(BadInput):  # a call that needs one of its tools then says so
            app = (agent or load_agent(settings, world)).app
        return ToolPolicy.read(settings.for_tools, AgentVersion()), app

    world.backend = backend = FreshBackend(load) if settings.tools.backend else None
    return backend


def read_instructions(
    settings: Settings, context: RunContext, key: str = "instruction"
) -> Instructions:
    """The texts that the config key `instruction` or `baseline` stands for."""
    if context.remote:
        return {}
    name = getattr(settings, key)
    return instructions.resolve(name, key, context.world, context.agent, settings.install.path)


class ExamPlan:
    """A plain exam: the cases and instructions that the config asks for."""

    def __init__(self, settings: Settings, context: RunContext) -> None:
        self.cases, self._selection = selection.select(settings, context.world)
        context.check_cases(self.cases)
        self.instructions = read_instructions(settings, context)
        cases = selection.identify_cases(settings, self.cases)
        self.identity = cases | {"instruction": self.instructions}
        self._split = settings.split or ("val" if context.world.declares_splits else None)
        self._unsealed = [settings.split] if settings.split in ("train", "val") else []
        self._repeats = settings.repeats

    def announce(self, run: Run) -> Exam:
        if self._selection:
            run.note(self._selection)
        if self._unsealed:
            splits.record_use(run.context.world, run.folder, self._unsealed)
        return run.announce(
            "exam", self.cases, self.instructions, split=self._split, repeats=self._repeats
        )


def exit_code(totals: Totals, fail_under: float | None, missing: int = 0) -> Exit:
    """`missing` counts the attempts that had no answer to judge."""
    if totals.critical_failures:
        return Exit.NO  # even beside errors: finishing the run could not change this answer
    summary = totals.summary
    if missing or summary.counts["error"] or summary.pass_rate is None:
        return Exit.INCOMPLETE
    return Exit.NO if fail_under and summary.pass_rate < fail_under - 1e-9 else Exit.DONE


def _forbidden(world: World, judge_set: JudgeSet, case: Case) -> set[str]:
    return world.forbidden_in(case).union(*(judge.forbidden_tools for judge in judge_set.judges))


def load_agent(settings: Settings, world: World, given: object = None) -> AgentUnderTest:
    model = getattr(settings.model, "name", settings.default_model)
    return AgentUnderTest.load(settings.agent, world, model, given)
