"""`task=doctor`: checks the set-up step by step, and ends with one real call to the model."""

import time

from evalkit import terminal
from evalkit.agents import tree
from evalkit.config.settings import Settings
from evalkit.errors import BadInput, Exit, Halt, ProviderError, describe
from evalkit.files import check_writable
from evalkit.models.access import ask
from evalkit.models.sitting import Sitting, seated
from evalkit.outcome import Outcome
from evalkit.paper import Paper
from evalkit.provenance import versions
from evalkit.registry import installed
from evalkit.reports.closing import name_models
from evalkit.setup import Setup
from evalkit.tracking.link import tracking_uri


async def perform(settings: Settings) -> Outcome:
    checks: dict[str, dict[str, object]] = {}

    def tell(name: str, ok: bool, detail: object) -> None:
        checks[name] = {"ok": ok, "detail": str(detail)}
        terminal.say(f"{'ok  ' if ok else 'FAIL'} {name}: {detail}", "" if ok else "red")

    tell("versions", True, ", ".join(f"{name} {number}" for name, number in versions().items()))
    tell("plugins", not installed().broken, " ".join(installed().broken) or "all loaded")
    check_writable(settings.runs_dir, "runs_dir", folder=True)
    tell("runs_dir", True, f"{settings.runs_dir} is writable")
    setup = Setup.prepare(settings)
    tell("world", True, f"{setup.world.name}, {len(Paper(setup).cases)} cases")
    tell("agent", True, setup.agent.root_name)
    tell("judges", True, ", ".join(judge.label for judge in setup.bench.judges))
    if settings.mlflow.enabled:
        tell("mlflow", *_reach_mlflow(settings))
    name_models(setup.models.in_use)
    code = Exit.DONE if all(check["ok"] for check in checks.values()) else Exit.BAD_INPUT
    try:
        tell("model", True, await _call_model(setup))
    except (ProviderError, Halt, BadInput) as error:
        tell("model", False, error)
        code = Exit.BAD_INPUT
    finally:
        await setup.models.close()
    simulated = any(model.simulated for model in setup.models.in_use)
    return Outcome(code, {"checks": checks, "model": {"simulated": simulated}})


def _reach_mlflow(settings: Settings) -> tuple[bool, str]:
    from evalkit.tracking.store import Store

    uri = tracking_uri(settings.runs_dir)
    try:
        Store(uri, settings.runs_dir).client.search_experiments(max_results=1)
    except Exception as error:
        return False, f"{uri} does not answer ({describe(error)[:200]}). Check MLFLOW_TRACKING_URI."
    return True, uri


async def _call_model(setup: Setup) -> str:
    agent = next(iter(setup.agent.agents.values()), None)
    if agent is None:
        return "the agent has none to call"
    model = setup.models.for_agent(agent.name, tree.own_model(agent))
    started = time.monotonic()
    with seated(Sitting(fresh=True)):
        await ask(model, "Answer in one word.", "Are you there?")
    return f"{model.model} answered in {time.monotonic() - started:.1f} s"
