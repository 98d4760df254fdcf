"""Finds the agent at `agent.path`, in any of the forms that ADK's own commands load."""

import asyncio
import importlib
import inspect
import re
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.workflow import BaseNode
from google.genai import types

from evalkit._util import process
from evalkit._util.errors import BadInput, suggest
from evalkit._util.exits import contain_exits
from evalkit._util.files import check_yaml
from evalkit.adk.agents import importing
from evalkit.adk.models import credentials
from evalkit.adk.tools.interception import loading_agent
from evalkit.core.crashes import explain
from evalkit.parts.world import World

CONFIG = "root_agent.yaml"
_MARKS = ("agent.py", "__init__.py", CONFIG)
_ATTRIBUTE = re.compile(r"(.+):([^\W\d][\w.]*)")


@dataclass(frozen=True)
class Loaded:
    app: App
    folder: Path | None = None
    reset: Callable[[], object] | None = None
    """Called before each attempt, which must then run alone."""
    release: Callable[[], Awaitable[None]] | None = None
    """Frees what `get_agent_async` acquired."""
    source: Path | None = None
    """The Python or YAML file that it was found in."""


@process.noting_changes()
def load(spec: str) -> Loaded:
    """`spec` is a folder, a Python or YAML file, `module:attribute` or `file.py:attribute`."""
    source, attribute = split(spec)
    path = Path(source).expanduser().resolve()
    try:
        with loading_agent():
            if path.exists():
                return _from_path(path, attribute)
            if attribute and all(part.isidentifier() for part in source.split(".")):
                return _from_module(source, attribute)
    except BadInput:
        raise
    except (Exception, SystemExit) as error:
        why = " ".join(explain(error).split())[:800]
        raise BadInput(f"Cannot load the agent at {spec}. {why}") from error
    raise BadInput(
        f"There is no agent at {spec}. Set agent.path to its folder, or to module:attribute."
    )


def split(spec: str) -> tuple[str, str | None]:
    """`agent.path` as a path or a module, and the attribute after its colon if it has one."""
    found = None if Path(spec).expanduser().exists() else _ATTRIBUTE.fullmatch(spec)
    return (found[1], found[2]) if found else (spec, None)


def is_agent_folder(folder: Path) -> bool:
    return any((folder / mark).is_file() for mark in _MARKS)


def as_app(agent: object, name: str | None = None, what: str = "The agent") -> App:
    """An app as it is, or an agent in an app of that name."""
    if isinstance(agent, App):
        return agent
    if not isinstance(agent, BaseNode):
        raise BadInput(
            f"{what} is of type {type(agent).__name__}. It must be an ADK agent, Workflow or App."
        )
    # ADK allows fewer names for an app than a file system does for a folder.
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", name or agent.name)
    return App(
        name=name if name[0].isalpha() and name != "user" else f"app_{name}", root_agent=agent
    )


def build_agent(world: World, model: str | None) -> object:
    """The world's own, with its thinking settings for `model`, the one that will answer."""
    with loading_agent():
        agent = world.agent()
    budget = world.thinking_budgets.get(model) if model else None
    if budget is None or not isinstance(agent, LlmAgent):
        return agent
    config = (agent.generate_content_config or types.GenerateContentConfig()).model_copy(
        update={"thinking_config": types.ThinkingConfig(thinking_budget=budget)}
    )
    return agent.clone({"model": model, "generate_content_config": config})


def _from_path(path: Path, attribute: str | None) -> Loaded:
    folder = path if path.is_dir() else path.parent
    if path.is_file() and path.suffix not in (".py", ".yaml", ".yml"):
        raise BadInput(f"{path} is not an agent. Set agent.path to the agent's folder.")
    if path.is_dir() and not is_agent_folder(path):
        inside = sorted({each.parent for mark in _MARKS[::2] for each in path.glob(f"*/{mark}")})
        mend = f"Did you mean {inside[0]}?" if inside else "Set agent.path to the agent's folder."
        raise BadInput(f"{path} holds neither agent.py nor {CONFIG}. {mend}")
    credentials.load_dotenv(folder)
    importing.enter(folder.parent, folder)
    if path.is_file() and path.suffix != ".py":
        return _from_config(path)
    modules = _modules(path)
    if loaded := _from_modules(modules, attribute, folder):
        return loaded
    if path.is_dir() and (path / CONFIG).is_file():
        return _from_config(path / CONFIG)
    defined = [k for each in modules for k, v in vars(each).items() if isinstance(v, BaseNode)]
    mend = f"Rename {defined[-1]} to root_agent." if defined else "Define one in agent.py."
    raise BadInput(f"{path} defines no root_agent, app or get_agent_async. {mend}")


def _modules(path: Path) -> list[ModuleType]:
    """Where the agent may be defined, in the order in which `adk eval` looks."""
    if path.is_file() and not is_agent_folder(path.parent):
        return [importing.module_at(path)]
    folder = path if path.is_dir() else path.parent
    package = importing.module_at(folder)
    if path.is_file() and path.name != "__init__.py":
        return [importlib.import_module(f"{package.__name__}.{path.stem}")]
    if isinstance(inner := getattr(package, "agent", None), ModuleType):
        return [inner, package]
    if (folder / "agent.py").is_file() or (folder / "agent" / "__init__.py").is_file():
        return [package, importlib.import_module(f"{package.__name__}.agent")]
    return [package]


def _from_module(name: str, attribute: str) -> Loaded:
    importing.enter(Path.cwd())
    local = Path.cwd().joinpath(*name.split("."))
    credentials.load_dotenv(local)
    module = importlib.import_module(name)
    folder = Path(module.__file__).resolve().parent if module.__file__ else None
    if folder:
        importing.enter(Path.cwd(), folder.parent, folder)
    loaded = _from_modules([module], attribute, folder)
    assert loaded, "a named attribute is found or refused"
    return loaded


def _from_modules(
    modules: list[ModuleType], attribute: str | None, folder: Path | None
) -> Loaded | None:
    resets = (getattr(module, "reset_data", None) for module in modules)
    reset = next(filter(callable, resets), None)
    for module in modules:
        if name := _defined_in(module, attribute):
            agent, release = reduce(getattr, name.split("."), module), None
            if inspect.iscoroutinefunction(agent):
                agent, release = _built(agent)
            app = as_app(agent, folder.name if folder else None, f"{name} in {module.__name__}")
            source = Path(module.__file__).resolve() if module.__file__ else None
            return Loaded(app, folder, reset, release, source)
    if attribute:
        names = [k for k, v in vars(modules[-1]).items() if isinstance(v, App | BaseNode)]
        hint = suggest(attribute, names)
        raise BadInput(f"agent.path: {modules[-1].__name__} has no {attribute!r}. {hint}".strip())
    return None


def _defined_in(module: ModuleType, attribute: str | None) -> str | None:
    if attribute:
        return attribute if hasattr(module, attribute.partition(".")[0]) else None
    if isinstance(getattr(module, "app", None), App):  # any other `app` is a web server's
        return "app"
    return next((name for name in ("root_agent", "get_agent_async") if hasattr(module, name)), None)


def _from_config(path: Path) -> Loaded:
    from google.adk.agents.config_agent_utils import from_config

    check_yaml(path.parent.rglob("*.y*ml"))  # its sub-agents have files of their own
    importing.module_at(path.parent)  # the config names its tools as FOLDER.module.function
    return Loaded(as_app(from_config(str(path)), path.parent.name), path.parent, source=path)


def _built(factory: Callable[[], Any]) -> tuple[Any, Callable[[], Awaitable[None]]]:
    """Awaits `get_agent_async`, on a loop of its own that lasts until the agent is released."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        loop.run_forever()
        loop.close()

    async def contained(work: Awaitable[Any]) -> Any:
        with contain_exits():  # an exit would stop this loop, and leave us waiting for ever
            return await work

    threading.Thread(target=serve, name="evalkit-agent", daemon=True).start()
    try:
        built = asyncio.run_coroutine_threadsafe(contained(factory()), loop).result()
    except BaseException:
        loop.call_soon_threadsafe(loop.stop)
        raise
    agent, stack = built if isinstance(built, tuple) else (built, None)

    async def release() -> None:
        try:
            close = getattr(stack, "aclose", None) or getattr(stack, "close", None)
            if close and inspect.iscoroutine(closing := close()):
                closed = asyncio.run_coroutine_threadsafe(contained(closing), loop)
                await asyncio.wrap_future(closed)
        finally:
            loop.call_soon_threadsafe(loop.stop)

    return agent, release
