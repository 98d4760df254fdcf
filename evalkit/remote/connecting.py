"""From the config to a remote agent that has answered."""

import asyncio

from evalkit._util.daemon_thread import DaemonThread
from evalkit.adk.models.access import ModelAccess
from evalkit.config.settings import Settings
from evalkit.remote.agent import RemoteAgent
from evalkit.remote.discovery import discover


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
