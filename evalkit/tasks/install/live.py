"""The agent as it is now, which may no longer be the one that the gate examined."""

from collections.abc import Iterator

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.phrases import listed
from evalkit.adk.agents import importing
from evalkit.adk.agents.inventory import list_tools
from evalkit.adk.agents.own_files import list_own_files
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.adk.agents.version import (
    digest_instruction,
    digest_instructions,
    list_edited_files,
    read_version,
)
from evalkit.adk.models.pricing import strip_provider
from evalkit.adk.tools.policy import read_stub_file
from evalkit.config.settings import Settings
from evalkit.core.text_ids import TextId
from evalkit.job.prepare import load_agent
from evalkit.store.agent_version import UNVERSIONED, AgentVersion
from evalkit.store.install_path import Place
from evalkit.store.records import Instructions
from evalkit.tasks.install.winner import Winner


def load(settings: Settings) -> AgentUnderTest:
    """Needs no key, and calls no model. Raises `BadInput` if the agent cannot be had."""
    if settings.agent.kind != "default" and not settings.agent.path:
        raise BadInput("It was handed over in Python. Name it with agent.path.")
    world = settings.world.part(settings.world.options)
    return load_agent(settings, world)


def forget(version: AgentVersion | None, agent: AgentUnderTest | None = None) -> None:
    """So that the next load reads the agent's files as they are then."""
    files = [each.path for each in version.on_disk.values()] if version else []
    if agent and agent.folder:
        files += list_own_files(agent).values()
        importing.forget_folder(agent.folder)
    importing.forget_files(files)


async def read_texts(agent: AgentUnderTest, wanted: Instructions) -> Instructions:
    """Closes the agent. A toolset is started only if a wanted text may be of one of its tools."""
    try:
        texts = agent.list_texts()
        if any(TextId.parse(name).tool for name in wanted.keys() - texts.keys()):
            return agent.list_texts(await list_tools(agent.app).with_toolsets())
        return texts
    finally:
        await agent.close()


def list_missing(wanted: Instructions, texts: Instructions) -> list[str]:
    return [name for name, text in wanted.items() if texts.get(name, "").strip() != text.strip()]


def object_to(
    winner: Winner, settings: Settings, agent: AgentUnderTest, *, has_it: bool
) -> Iterator[str]:
    """Why the gate's decision does not hold for this agent, which `has_it` already or not."""
    if changed := _find_edited(winner, agent):
        texts = [TextId.parse(name).describe() for name in changed]
        yield (
            f"{listed(texts, 5)} has changed since the gate measured its "
            "baseline, so the winner was never compared with it. Run the gate again."
        )
    stubs = read_stub_file(settings.tools)
    now = read_version(agent, stubs, settings.exam_paths, settings.tools.backend)
    measured = _list_measured_models(winner)
    others = sorted(
        {n for n in now.models.values() if strip_provider(n) not in map(strip_provider, measured)}
    )
    if agent.folder and measured and others:
        yield (
            f"the winner was measured on {', '.join(measured)}, but the agent is on "
            f"{', '.join(others)}. Change the model in its code, or run the gate on that one."
        )
    if winner.version is None:
        terminal.warn(f"{UNVERSIONED}, other than in its instructions.")
    elif changed := find_changes(winner, winner.version, now, Place.at(settings.install.path)):
        if not has_it:
            yield _explain(changed)
        else:  # there is nothing to refuse, and writing the winner in was itself a change
            terminal.warn(
                f"Changed since the gate: {listed(changed, 5)}. If more changed than the winner's "
                "texts, the gate's decision may not hold."
            )


def object_to_files(winner: Winner, settings: Settings, why_not_loaded: BadInput) -> Iterator[str]:
    """For an agent that cannot be loaded, as when it reads the file that is yet to be installed."""
    only_code = bool(settings.agent.path)
    if winner.version and (changed := list_edited_files(winner.version, only_code=only_code)):
        yield f"{_explain(changed)} The agent itself could not be checked. {why_not_loaded}"
    else:
        but = "Other than in its files, whether" if winner.version else "Whether"
        terminal.warn(
            f"{but} the agent has changed since the gate was not checked. {why_not_loaded}"
        )


def _explain(changed: list[str]) -> str:
    return (
        f"the gate measured another version of the agent. Changed since: {listed(changed, 5)}. "
        "Undo that, or run the gate again."
    )


def _list_measured_models(winner: Winner) -> list[str]:
    """Empty where the gate ran the agent on the models that its code names."""
    if winner.decision and winner.decision.models:
        return winner.decision.models.candidate
    manifest = winner.run.manifest
    if manifest.config["model"]["kind"] == "auto":
        return []
    return list(dict.fromkeys(each.name for each in manifest.models if each.role == "agent"))


def find_changes(winner: Winner, then: AgentVersion, now: AgentVersion, place: Place) -> list[str]:
    """Without those that shipping the winner makes: its texts, their loading, and its model."""
    measured = [strip_provider(name) for name in _list_measured_models(winner)]
    names = {*then.texts, *winner.texts}
    installed = {place.locate(name).resolve() for name in names}

    def as_shipped(version: AgentVersion) -> AgentVersion:
        code = {n: each.code for n, each in version.on_disk.items()}
        files = {
            name: code.get(name, digest)
            for name, digest in version.files.items()
            if name not in code or version.on_disk[name].path not in installed
        }
        # `_find_edited` answers for the texts that were measured.
        texts = {n: each for n, each in version.texts.items() if not _was_measured(n, winner)}
        models = {
            n: each for n, each in version.models.items() if strip_provider(each) not in measured
        }
        return version.model_copy(update={"files": files, "texts": texts, "models": models})

    return as_shipped(then).list_changes(as_shipped(now))


def _find_edited(winner: Winner, agent: AgentUnderTest) -> list[str]:
    now = digest_instructions(agent)
    measured = [
        {name: digest_instruction(text) for name, text in side.items()}
        for side in (winner.baseline, winner.texts)
    ]
    if winner.own is not None:
        then = winner.own
    elif winner.decision and winner.baseline_name is None:
        # The run has no such note, but its baseline was the agent's own texts.
        then = {name: now[name] for name in agent.agents.keys() - agent.instructions} | measured[0]
    else:
        return []
    return [
        name
        for name in then | now
        if _was_measured(name, winner)
        and (name not in now or now[name] not in (side.get(name) for side in (then, *measured)))
    ]


def _was_measured(name: str, winner: Winner) -> bool:
    """Every instruction was. Any other text counts only where the gate was given it."""
    return TextId.parse(name).kind == "instruction" or name in winner.baseline | winner.texts
