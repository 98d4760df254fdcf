"""Writes an ADK agent folder, and never replaces or removes a file that is someone else's."""

import hashlib
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.files import check_writable, write_text
from evalkit._util.redaction import redact_json
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.config.models import ModelOptions
from evalkit.config.settings import AgentOptions, ComponentSpec
from evalkit.export.recipe import INSTRUCTIONS, RECIPE, Recipe, WorldSpec
from evalkit.parts.world import World
from evalkit.store.records import Instructions

Files = dict[str, bytes]
"""Contents by their path in the folder."""

# What `adk web`, `App` and `adk deploy` all accept.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,62}")
_RESERVED = {"user", "agent", "google", "evalkit", *sys.stdlib_module_names}

_INIT = '''\
"""{summary}

Written by evalkit. evalkit.json says which agent and model, and instructions/ holds the texts.
"""

import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
{preamble}
from {module} import serve  # noqa: E402

app = serve(FOLDER)

# An agent that is named like this folder has just taken its place among the modules.
sys.modules[__name__].app = app
'''

_AGENT = '''\
"""ADK knows an agent's folder by this file."""

from . import app

root_agent = app.root_agent
'''


@dataclass(frozen=True)
class AgentSpec:
    """The agent that a folder is to serve, as the config chose it."""

    loaded: AgentUnderTest
    options: AgentOptions
    world: ComponentSpec[World]
    model: ModelOptions
    seed: int

    @property
    def world_spec(self) -> WorldSpec:
        part, options = self.world.part, self.world.options.model_dump(mode="json")
        return WorldSpec(part=f"{part.__module__}:{part.__name__}", options=options)


def default_place(parent: Path, app_name: str) -> Path:
    name = re.sub(r"\W", "_", app_name, flags=re.ASCII)[:50]
    return parent / (f"{name}_app" if name in _RESERVED else name)


def entry_files(summary: str, module: str, preamble: str = "") -> Files:
    """The files that ADK imports. `module` has the `serve` that makes the app."""
    init = _INIT.format(summary=summary, module=module, preamble=preamble)
    return {"__init__.py": init.encode(), "agent.py": _AGENT.encode()}


def instruction_files(agent: AgentSpec, instructions: Instructions) -> Files:
    # A user's unchanged text stays in their code, which may compute it at start-up.
    own = agent.loaded.list_texts() if agent.options.path else {}
    return {
        f"{INSTRUCTIONS}/{name}.txt": f"{text}\n".encode()
        for name, text in instructions.items()
        if text and text != own.get(name)
    }


def check_place(folder: Path, task: str) -> Mapping[str, str]:
    """Refuses a folder that cannot be used. Gives the hashes of what this task wrote there."""
    key = f"{task}.out"
    if not _NAME.fullmatch(folder.name) or folder.name in _RESERVED:
        raise BadInput(
            f"ADK cannot import an agent from a folder named {folder.name!r}. End {key} in a name "
            "of letters, digits and underscores that no Python module has."
        )
    if folder.is_file():
        raise BadInput(f"{folder} is a file. Set {key} to a new folder.")
    if (folder / RECIPE).is_file() and (recipe := Recipe.read(folder)).task == task:
        return recipe.files
    if folder.is_dir() and any(folder.iterdir()):
        raise BadInput(
            f"{folder} holds files that task={task} did not write. Set {key} to a new folder."
        )
    return {}


def write(folder: Path, recipe: Recipe, files: Files) -> None:
    """Brings the folder up to date. What others put there, such as `.adk` or `.env`, stays."""
    key, before = f"{recipe.task}.out", check_place(folder, recipe.task)
    after = {name: _hash(content) for name, content in files.items()}
    for name in sorted({*before, *after}):
        path = folder / name
        found = _hash(path.read_bytes()) if path.is_file() else None
        if found not in (None, before.get(name), after.get(name)):
            raise BadInput(
                f"{path} has changes that would be lost. Move it away, or set {key} elsewhere."
            )
    text = recipe.model_copy(update={"files": after}).model_dump_json(indent=2) + "\n"
    if redact_json(text) != text:
        raise BadInput(f"The config holds a key or a password, which {RECIPE} may not. Remove it.")
    check_writable(folder, key, folder=True)
    try:
        if not before:
            write_text(folder / RECIPE, text)  # claims the folder, should the rest be cut short
        for name in before.keys() - after.keys():
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        write_text(folder / RECIPE, text)
    except OSError as error:
        raise BadInput(f"Cannot write {error.filename}: {error.strerror}. Check {key}.") from None


def _hash(content: bytes) -> str:
    # Git may have changed the line ends, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
