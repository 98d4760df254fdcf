"""Resolves `instruction=` and `baseline=` to texts."""

from collections.abc import Sequence
from pathlib import Path

from evalkit._util.errors import BadInput, suggest, unknown
from evalkit._util.files import read_text
from evalkit.adk.agents.inventory import list_tools
from evalkit.adk.agents.texts import read_static
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.core.text_ids import TextId
from evalkit.parts.world import World
from evalkit.store import install_path
from evalkit.store.ledger import Ledger
from evalkit.store.records import Instructions


def resolve(
    name: str | None, key: str, world: World, agent: AgentUnderTest, installed_at: Path | None
) -> Instructions:
    """Every agent's instruction, with those that `name` stands for laid over the agents' own."""
    own = agent.instructions
    if name is None:
        return own
    if name in world.instructions:
        return own | {_root(agent, key): world.instructions[name]}
    path = (
        (installed_at or install_path.DEFAULT) if name == "installed" else Path(name).expanduser()
    )
    if name == "installed" and _is_all_in_code(path, agent):
        return own
    if path.is_dir():
        return own | _read_folder(path, key, agent)
    if path.is_file():
        if _is_withdrawn(path):
            return own
        return own | {_owner(path, key, agent): _read(path)}
    if name == "installed":
        raise BadInput(f"Nothing is installed at {path}. Run task=install, or set install.path.")
    hint = suggest(name, [*world.instructions, "installed"])
    raise BadInput(f"{key}={name} is neither a file nor a known name. {hint}")


async def align(
    agent: AgentUnderTest, sides: Sequence[Instructions], *, ask_toolsets: bool
) -> list[Instructions]:
    """Gives each side the agent's own text wherever only another side names one.

    Asking a toolset starts its server, which the caller closes.
    """
    named = [name for side in sides for name in side if name not in agent.agents]
    own = agent.list_texts() if named else {}
    tools = [name for name in named if TextId.parse(name).kind == "tool" and name not in own]
    if tools and ask_toolsets:
        inventory = await list_tools(agent.app).with_toolsets()
        own = agent.list_texts(inventory)
        if (missing := [name for name in tools if name not in own]) and not inventory.toolsets:
            raise _no_such_tool(missing[0], own)
    return [side | {n: own[n] for n in named if n in own and n not in side} for side in sides]


def is_for(agent: AgentUnderTest, name: str) -> bool:
    """Whether a file with this stem holds a text of one of the agents."""
    return TextId.parse(name).agent in agent.agents or name in agent.descriptions


def _has_toolset(agent: AgentUnderTest, target: TextId) -> bool:
    return any(each.agent == target.agent for each in list_tools(agent.app).toolsets)


def _owner(file: Path, key: str, agent: AgentUnderTest) -> str:
    """The text that the file is named for, or was installed for, or else the root's."""
    if is_for(agent, file.stem):
        return _checked(file.stem, file, agent)
    change = Ledger(file.parent).last_change(file.name)
    if change and is_for(agent, change.agent):
        return _checked(change.agent, file, agent)
    return _root(agent, key)


def _checked(name: str, file: Path, agent: AgentUnderTest) -> str:
    """Refuses a text that would be lost, or that would push out more than a text."""
    target = TextId.parse(name)
    if target.kind == "description":
        return name
    static = agent.agents[target.agent].static_instruction
    if target.kind == "static_instruction" and read_static(static) is None:
        raise BadInput(f"{file} cannot replace {target.describe()}, which holds more than text.")
    if target.kind == "tool" and name not in agent.list_texts() and not _has_toolset(agent, target):
        raise _no_such_tool(name, agent.list_texts())
    return name


def _no_such_tool(name: str, own: Instructions) -> BadInput:
    tools = [each for each in own if TextId.parse(each).kind == "tool"]
    return BadInput(f"{name}.txt is named for a tool that is not there. {suggest(name, tools)}")


def _root(agent: AgentUnderTest, key: str) -> str:
    if agent.root_name not in agent.agents:
        raise BadInput(
            f"The root agent {agent.root_name} takes no instruction. Set {key} to a file named "
            f"AGENT.txt, or a folder of them, for: {', '.join(agent.agents)}."
        )
    return agent.root_name


def _read_folder(folder: Path, key: str, agent: AgentUnderTest) -> Instructions:
    files = {path.stem: path for path in sorted(folder.glob("*.txt"))}
    # The folder may also serve other agents, but it must hold something for this one.
    if found := {name: path for name, path in files.items() if is_for(agent, name)}:
        live = {name: path for name, path in found.items() if not _is_withdrawn(path)}
        return {_checked(name, path, agent): _read(path) for name, path in live.items()}
    if files:
        raise unknown(f"agent in {folder}:", next(iter(files)), agent.agents)
    raise BadInput(f"{folder} holds no AGENT.txt for any of: {', '.join(agent.agents)}.")


def _is_all_in_code(path: Path, agent: AgentUnderTest) -> bool:
    """Whether the installs at this place edited the agent's own files, and left it no other."""
    place = install_path.Place.at(path)
    if path.is_file() or any(is_for(agent, each.stem) for each in path.glob("*.txt")):
        return False
    return any(each.sources and each.app == agent.name for each in Ledger(place.folder).entries())


def _is_withdrawn(path: Path) -> bool:
    """Whether a rollback emptied the file, which returns the agent to its own instruction."""
    if read_text(path, "the instruction").strip():
        return False
    ledger = Ledger(path.parent)
    change = ledger.last_change(path.name)
    return bool(change and change.after and not ledger.copy(change.after).read_bytes().strip())


def _read(path: Path) -> str:
    if text := read_text(path, "the instruction").strip():
        return text
    raise BadInput(f"{path} is empty. Write the instruction in it.")
