"""`task=traffic`: sends a world's cases to a running agent, so that it has rows to harvest."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit
from evalkit._util.phrases import counted
from evalkit.adk.models import credentials
from evalkit.adk.models.pacing import Pacer
from evalkit.config.agent import AgentOptions, check_address
from evalkit.config.settings import Settings
from evalkit.config.tools import ALL
from evalkit.core.case import Case
from evalkit.evalsets import splits
from evalkit.job import selection
from evalkit.job.selection import build_world
from evalkit.remote.discovery import discover
from evalkit.store.outcome import Outcome
from evalkit_plugins.deploy.options import TrafficOptions
from evalkit_plugins.deploy.traffic import Delivery, Traffic

_PLAYABLE = "Traffic takes fixed messages and a state, but no scenario and no earlier events."


async def perform(settings: Settings, asked: TrafficOptions) -> Outcome:
    if settings.split == "test":
        raise BadInput(
            "The test split is sealed: sent as traffic, it could be harvested and trained on. "
            "Drop split=test."
        )
    if ALL not in (settings.tools.live or ()):
        raise BadInput(
            "Traffic goes to a running agent, where no stub applies and every tool really runs. "
            "If that is what you want, add tools.live=all."
        )
    options, key = _choose_agent(settings, asked)
    world = build_world(settings)
    split = settings.split or "train"
    cases = splits.select(world, split, settings.cases)
    cases = selection.keep_tagged(cases, settings.tags, splits.cases_of(world, split))
    playing = [case for case in cases if _is_playable(case)] * settings.repeats
    skipped = [case.id for case in cases if not _is_playable(case)]
    if not playing:
        raise BadInput(f"None of these cases can be sent. {_PLAYABLE}")
    if settings.tools.stubs or settings.tools.recorded or any(case.tools for case in playing):
        terminal.warn("Stubs do not reach a running agent. Its tools really run.")
    if settings.tools.backend:
        terminal.warn("tools.backend does not reach a running agent. Its tools really run.")
    credentials.load_dotenv(Path.cwd())

    pacer = Pacer(settings.limits, settings.concurrency)
    pacer.window = pacer.ceiling
    remote = await discover(options, pacer, key, "traffic.app")
    try:
        if "state" not in remote.sets and (stateful := [c.id for c in playing if c.state]):
            raise BadInput(
                f"{stateful[0]!r} has an initial state, which {remote.title} cannot be given. "
                "Choose other cases with cases= or tags=."
            )
        terminal.say(
            f"Sending {counted(len(playing), 'conversation')} to {remote.url}, "
            f"at up to {asked.rate:g} messages a second."
        )
        traffic = Traffic(remote, asked.rate, settings.concurrency)
        try:
            with terminal.progress("traffic", len(playing)) as advance:
                await traffic.play(playing, advance)
        finally:
            counts = _summarise(traffic.conversations, skipped, settings.repeats)
    finally:
        await remote.connection.aclose()
    report = counts | {"conversations": list(map(asdict, traffic.conversations))}
    return Outcome(Exit.INCOMPLETE if counts["failed"] else Exit.DONE, {"traffic": report})


def _is_playable(case: Case) -> bool:
    return bool(case.turns) and not case.events


def _choose_agent(settings: Settings, asked: TrafficOptions) -> tuple[AgentOptions, str]:
    """Where to send, and the key that says so."""
    own, named = settings.agent, asked.url or asked.resource
    if (asked.url and asked.resource) or not (named or own.url):
        raise BadInput("Set one of agent.url, traffic.url and traffic.resource.")
    if named and "agent.url" in settings.given and own.url:
        raise BadInput("Set only one of agent.url, traffic.url and traffic.resource.")
    if not named:
        return own.model_copy(update={"app": asked.app or own.app}), "agent.url"
    key = "traffic.url" if asked.url else "traffic.resource"
    changes = {"url": check_address(named, key)}
    if own.url not in (None, changes["url"]):  # a project file's credentials are for its address
        kept = {name for name in ("app", "headers", "auth") if f"agent.{name}" in settings.given}
        own = AgentOptions(kind=own.kind, **own.model_dump(include=kept))
    return own.model_copy(update=changes | {"app": asked.app or own.app}), key


def _summarise(conversations: list[Delivery], skipped: list[str], repeats: int) -> dict[str, int]:
    failures = Counter(each.failure for each in conversations if each.failure)
    completed = len(conversations) - failures.total()
    terminal.say(f"{counted(completed, 'conversation')} completed, {failures.total()} failed.")
    for cause, times in failures.most_common(10):
        terminal.complain(f"{times} failed: {cause}")
    if skipped:
        terminal.warn(f"Not sent: {', '.join(skipped)}. {_PLAYABLE}")
    return {"completed": completed, "failed": failures.total(), "skipped": len(skipped) * repeats}
