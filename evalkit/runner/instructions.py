"""Resolves `instruction=` and `baseline=` to texts."""

from pathlib import Path

from evalkit._util.errors import BadInput, suggest, unknown
from evalkit._util.files import read_text
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.core.world import World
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


def _owner(file: Path, key: str, agent: AgentUnderTest) -> str:
    """The agent that the file is named for, or was installed for, or else the root."""
    if file.stem in agent.agents:
        return file.stem
    change = Ledger(file.parent).last_change(file.name)
    return change.agent if change and change.agent in agent.agents else _root(agent, key)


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
    if found := {name: path for name, path in files.items() if name in agent.agents}:
        return {name: _read(path) for name, path in found.items() if not _is_withdrawn(path)}
    if files:
        raise unknown(f"agent in {folder}:", next(iter(files)), agent.agents)
    raise BadInput(f"{folder} holds no AGENT.txt for any of: {', '.join(agent.agents)}.")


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
