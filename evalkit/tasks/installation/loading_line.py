"""The line of code that makes an agent load its installed instruction."""

import os
import re
import sys
from pathlib import Path
from types import ModuleType

from evalkit._util import terminal
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.reports.console import shortest

_READ = "read_text(encoding='utf-8').strip()"


def show(name: str, path: Path, agent: AgentUnderTest | None) -> None:
    if not (agent and agent.folder and (module := _find_module(name, agent))):
        terminal.say(f"Load it in the agent {name}, from this folder, with Path from pathlib:")
        terminal.say(f"    instruction=Path({_relative(path, Path.cwd())!r}).{_READ},")
        return
    source = Path(str(module.__file__)).resolve()
    place = f"(Path(__file__).parent / {_relative(path, source.parent)!r})"
    function = name_function(name, agent)
    terminal.say(f"Load it in the agent {name}, in {shortest(source)}, with Path from pathlib:")
    terminal.say(f"    instruction={place}.{_READ}{f' or {function}' if function else ''},")
    if function:
        terminal.say(f"Keep {function}: a rollback empties the file, and the agent returns to it.")
    if not path.parent.resolve().is_relative_to(agent.folder):
        terminal.say("The file is outside the agent's folder, so deploy it as well.", "dim")


def name_function(name: str, agent: AgentUnderTest | None) -> str | None:
    """What the agent's file calls its instruction, if that is a function with a name there."""
    if not (agent and name in agent.agents and (module := _find_module(name, agent))):
        return None
    instruction = agent.agents[name].instruction
    names = (key for key, value in vars(module).items() if value is instruction)
    return None if isinstance(instruction, str) else next(names, None)


def _find_module(name: str, agent: AgentUnderTest) -> ModuleType | None:
    """The module that builds the agent of that name, rather than one that imports it."""
    naming = re.compile(rf"""\bname\s*=\s*["']{re.escape(name)}["']""")
    wanted = agent.agents.get(name)
    found = []
    for module in list(sys.modules.values()) if agent.folder and wanted else ():
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if file and file.startswith(f"{agent.folder}{os.sep}") and "site-packages" not in file:
            names_it = bool(naming.search(Path(file).read_text("utf-8", "replace")))
            holds_it = any(value is wanted for value in vars(module).values())
            stem = Path(file).stem
            if names_it or holds_it or stem == "agent":
                found.append(((names_it, holds_it, stem != "__init__"), module))
    return max(found, key=lambda each: each[0])[1] if found else None


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder)).as_posix()
