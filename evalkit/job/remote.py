"""From the settings to an agent at `agent.url` that has answered."""

import asyncio

from evalkit._util.daemon_thread import DaemonThread
from evalkit._util.errors import BadInput
from evalkit.adk.models.access import ModelAccess
from evalkit.config.settings import Settings
from evalkit.config.tools import ALL
from evalkit.remote.agent import RemoteAgent
from evalkit.remote.discovery import discover

_TOOLS = "its tools run on its server"
_TEXTS = "its instructions cannot be replaced"
_MODEL = "it keeps its own model. The other roles take grader= and user="
_CALLS = "its model is called from its server"


def check_settings(settings: Settings) -> None:
    """Refuses what cannot hold for it, whether a command or a project file says it."""
    tools, limits, model = settings.tools, settings.limits, settings.model
    priced = model.price_in is not None or model.price_out is not None
    misfits = [
        (tools.stubs, "tools.stubs", "null", _TOOLS),
        (tools.backend, "tools.backend", "null", _TOOLS),
        (tools.recorded, "tools.recorded", "false", _TOOLS),
        (settings.cache, "cache", "false", "its replies cannot be recorded or replayed"),
        (settings.loop, "loop", "none", _TEXTS),
        (settings.instruction, "instruction", "null", _TEXTS),
        (settings.baseline, "baseline", "null", f"{_TEXTS}. The gate takes baseline_url="),
        (model.kind != "auto" or priced, "model", "auto", _MODEL),
        (settings.baseline_model, "baseline_model", "", f"{_CALLS}. The gate takes baseline_url="),
        (limits.cost, "limits.cost", "null", f"{_CALLS}, at a cost that is unknown"),
        (limits.tokens, "limits.tokens", "null", f"{_CALLS}, so no cap can be kept"),
        (limits.calls, "limits.calls", "null", f"{_CALLS}, so no cap can be kept"),
    ]
    for value, key, off, why in misfits:
        if value:
            mend = f"Drop it, or set {key}={off}." if off else "Drop it."
            raise BadInput(f"{key} cannot apply to the agent at agent.url: {why}. {mend}")
    if given := [name for name, service in settings.services.items() if service]:
        raise BadInput(f"The agent at agent.url has its own services. Drop {given[0]}.")
    if ALL not in (tools.live or ()):
        raise BadInput(
            "Nothing was sent: no stub reaches the agent at agent.url, so every tool of it "
            "really runs. If that is what you want, add tools.live=all."
        )


def connect(settings: Settings, models: ModelAccess, key: str) -> RemoteAgent:
    """`key` is `agent.url` or `baseline_url`. Like loading an agent, this blocks."""
    options = settings.agent
    if key == "baseline_url":
        options = options.model_copy(update={"url": settings.baseline_url})
    pacer = models.pace_remote(options.url or "")
    with DaemonThread("evalkit-remote") as thread:  # the caller's event loop is running
        protocol = thread.submit(asyncio.run, discover(options, pacer, key)).result()
    agent = RemoteAgent(protocol, models.tracker, settings.tools.backend_errors)
    models.in_use.append(agent.in_use)
    return agent
