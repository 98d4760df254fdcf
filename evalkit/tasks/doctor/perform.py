"""Checks the set-up step by step, and ends with a real call to each model."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmRequest
from google.genai import types

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit, Halt, ProviderError, describe
from evalkit._util.files import check_writable
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.adk.models.managed import ManagedLlm
from evalkit.config.settings import Settings
from evalkit.core.usage import Role
from evalkit.job import prepare
from evalkit.parts.registry import installed
from evalkit.reports.console import show_models
from evalkit.runner.context import RunContext
from evalkit.runner.tool_notice import review_tools
from evalkit.store.outcome import Outcome
from evalkit.store.provenance import versions
from evalkit.store.run_ref import tracking_uri

_SETTINGS = ("temperature", "top_p", "top_k", "thinking_config", "http_options")


@dataclass
class _Use:
    llm: BaseLlm
    agent: str
    """The first agent that the model serves, if it serves one."""
    users: list[str] = field(default_factory=list)


class _NotedModels(ModelAccess):
    """Notes every model that is asked for, so that the list cannot differ from a run's."""

    @cached_property
    def uses(self) -> dict[int, _Use]:
        """One for each client, in the order of asking."""
        return {}

    def for_agent(self, name: str, own: str | BaseLlm) -> ManagedLlm:
        return self._note(super().for_agent(name, own), f"agent {name}", name)

    def for_role(self, role: Role, default: str | None = None) -> ManagedLlm:
        user = "simulated user" if role == "user" else role
        return self._note(super().for_role(role, default), user)

    def _note(self, llm: BaseLlm, user: str, agent: str = "") -> ManagedLlm:
        assert isinstance(llm, ManagedLlm)
        use = self.uses.setdefault(id(llm.endpoint), _Use(llm, agent))
        if user not in use.users:
            use.users.append(user)
        return llm


async def check_up(settings: Settings) -> Outcome:
    checks: dict[str, dict[str, object]] = {}

    def tell(name: str, ok: bool, detail: object) -> None:
        checks[name] = {"ok": ok, "detail": str(detail)}
        terminal.say(f"{'ok  ' if ok else 'FAIL'} {name}: {detail}", "" if ok else "red")

    tell("versions", True, ", ".join(f"{name} {number}" for name, number in versions().items()))
    tell("plugins", not installed().broken, " ".join(installed().broken) or "all loaded")
    check_writable(settings.runs_dir, "runs_dir", folder=True)
    tell("runs_dir", True, f"{settings.runs_dir} is writable")
    gated = settings.loop is not None
    context = prepare.build_context(settings, gated=gated, access=_NotedModels)
    if settings.loop:
        from evalkit.loop.prepare import prepare_loop

        async with context.agent.closing_if_refused():
            # It checks all three splits, and asks for the coach.
            await prepare_loop(settings, context, settings.loop, warnings=[])
    cases = prepare.ExamPlan(settings, context).cases
    tell("world", True, f"{context.world.name}, {len(cases)} cases")
    tell("agent", True, _name_agent(context))
    if notice := await review_tools(context, own_agent=settings.agent.kind != "default"):
        tell("tools", True, " ".join(notice))
    await context.close_agent()
    tell("judges", True, ", ".join(judge.label for judge in context.judge_set.judges))
    if settings.mlflow.enabled:
        tell("mlflow", *_reach_mlflow(settings.runs_dir))
    show_models(context.models.in_use)
    assert isinstance(context.models, _NotedModels)
    try:
        if not context.models.uses:
            tell("model", True, "the run has none to call")
        for number, use in enumerate(context.models.uses.values()):
            # Scripts read the first, which is the root agent's, under `model`.
            name = f"model {number + 1}" if number else "model"
            serves = f"Serves: {', '.join(use.users)}."
            context.models.tracker.halt = None  # one model's refusal says nothing of the next
            try:
                agent = context.agent.agents.get(use.agent) if use.agent else None
                answered = await _call(use.llm, agent)
                tell(name, True, f"{answered}. {serves}")
            except (ProviderError, Halt, BadInput) as error:
                tell(name, False, f"{str(error).rstrip('.')}. {serves}")
    finally:
        await context.models.close()
    code = Exit.DONE if all(check["ok"] for check in checks.values()) else Exit.BAD_INPUT
    simulated = any(model.simulated for model in context.models.in_use)
    return Outcome(code, {"checks": checks, "model": {"simulated": simulated}})


def _name_agent(context: RunContext) -> str:
    if remote := context.remote:
        return f"{remote.name} answers at {remote.url}, and was sent no message"
    return context.agent.root_name


def _reach_mlflow(runs_dir: Path) -> tuple[bool, str]:
    from evalkit.mlflow.store import Store

    uri = tracking_uri(runs_dir)
    try:
        store = Store(uri, runs_dir)
        store.client.search_experiments(max_results=1)
        store.check_not_moved()
    except BadInput as error:
        return False, str(error)
    except Exception as error:
        return False, f"{uri} does not answer ({describe(error)[:200]}). Check MLFLOW_TRACKING_URI."
    return True, uri


async def _call(llm: BaseLlm, agent: LlmAgent | None) -> str:
    """With the agent's own generation settings, since a model may refuse them."""
    own = agent and agent.generate_content_config
    config = types.GenerateContentConfig(
        system_instruction="Answer in one word.",
        **{name: getattr(own, name) for name in _SETTINGS if own},
    )
    request = LlmRequest(
        model=llm.model, contents=[types.UserContent("Are you there?")], config=config
    )
    started = time.monotonic()
    with AttemptContext(fresh=True):
        async for _ in llm.generate_content_async(request):
            pass
    return f"{llm.model} answered in {time.monotonic() - started:.1f} s"
