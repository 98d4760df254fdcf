"""An agent as a folder that stands alone, for `adk deploy agent_engine` or `adk api_server`."""

from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from google.adk.models import LLMRegistry

from evalkit._util.errors import BadInput
from evalkit.adk.agents import loading, tree
from evalkit.adk.agents.own_files import list_own_files
from evalkit.export import folder
from evalkit.export.recipe import Recipe, WorldSpec
from evalkit.store.records import Instructions
from evalkit_plugins.deploy import serving
from evalkit_plugins.deploy.imports import Needs
from evalkit_plugins.deploy.packing import Packing, checked
from evalkit_plugins.deploy.requirements import requirements

VENDOR = "vendor"
SOURCE = "source"
_PREAMBLE = f'sys.path.insert(0, str(FOLDER / "{VENDOR}"))\n'


def bundle(
    agent: folder.AgentSpec,
    out: Path,
    instructions: Instructions,
    config: dict[str, Any],
    packing: Packing,
) -> None:
    """Writes the folder. `packing` then says which of the agent's files were left out, and why."""
    folder.check_place(out, "bundle")
    try:
        target, sources, needs = _gather(agent, packing)
        files = {place: checked(path.read_bytes(), path) for place, path in sources.items()}
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None
    if any(Path(Path(place).parts[0]).stem == out.name for place in needs.sources):
        raise BadInput(
            f"The agent imports a module named {out.name}. Give bundle.out another name."
        )

    own = agent.loaded.folder and agent.loaded.folder / "requirements.txt"
    listed = requirements(needs.imported, own if own and own.is_file() else None)
    files["requirements.txt"] = checked(listed.encode(), own or "requirements.txt")
    for place, text in folder.instruction_files(agent, instructions).items():
        files[place] = checked(text, f"The instruction of {Path(place).stem}")
    summary = f"The agent {agent.loaded.root_name}, for `adk deploy` and `adk api_server`."
    files |= folder.entry_files(summary, serving.__name__, _PREAMBLE)
    recipe = Recipe(
        task="bundle",
        agent=target,
        model=agent.model.model_dump(mode="json"),
        seed=agent.seed,
        config=config,
    )
    folder.write(out, recipe, files)


def _gather(
    agent: folder.AgentSpec, packing: Packing
) -> tuple[str | WorldSpec, dict[str, Path], Needs]:
    """How the recipe names the agent, the files to copy by their place, and what they import."""
    spec, home = agent.options.path, agent.loaded.folder
    source, attribute = loading.split(spec or "")
    path = Path(source).expanduser().resolve()
    target: str | WorldSpec
    used = list_own_files(agent.loaded, packing.avoid, data=True).values() if spec else None
    if spec and home and path.exists():
        # A lone file may lie among anything at all, so only what it imports goes with it.
        whole = path == home or loading.is_agent_folder(home)
        needs = Needs(provided=home if whole else None)
        own = packing.files_of(home, used) if whole else [path]
        sources = {f"{SOURCE}/{each.relative_to(home.parent).as_posix()}": each for each in own}
        target = f"./{SOURCE}/{path.relative_to(home.parent).as_posix()}"
        target += f":{attribute}" if attribute else ""
        for file in own:
            if file.suffix == ".py":
                needs.follow(file)
    else:
        target = spec or agent.world_spec
        module = source if spec else agent.world.part.__module__
        needs, sources = Needs(), {}
        _add_package(module, needs, packing, used)
    packing.note_outside(set(used or ()) - {*sources.values(), *needs.sources.values()})
    needs.add(serving.__name__)
    for module in _model_modules(agent):
        needs.add(module)
    return target, sources | {f"{VENDOR}/{k}": v for k, v in needs.sources.items()}, needs


def _add_package(
    module: str, needs: Needs, packing: Packing, used: Collection[Path] | None
) -> None:
    """A module with what it imports, and the data files of its package."""
    needs.add(module)
    spec = find_spec(module)
    if spec and spec.parent and spec.origin and module not in needs.imported:
        home = Path(spec.origin).parent
        for file in packing.files_of(home, used):
            if file.suffix != ".py":
                place = Path(*spec.parent.split("."), file.relative_to(home))
                needs.sources[place.as_posix()] = file


def _model_modules(agent: folder.AgentSpec) -> list[str]:
    """ADK imports a model's client only once the model is named."""
    kind = agent.model.kind
    if kind != "auto":
        return [kind] if kind in ("openai", "litellm") else []
    models = map(tree.own_model, agent.loaded.agents.values())
    return [LLMRegistry.resolve(each).__module__ for each in models if isinstance(each, str)]
