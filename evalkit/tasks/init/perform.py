"""`task=init`: writes a project file, stubs and a backend to fill in. No model or tool runs."""

import os.path
from pathlib import Path
from typing import Any

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import check_writable
from evalkit._util.options import absolute
from evalkit._util.phrases import counted
from evalkit.adk.agents import loading
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.config.project.file import choose_path
from evalkit.config.settings import AgentOptions, Settings
from evalkit.reports.console import shortest
from evalkit.store.outcome import Outcome
from evalkit.tasks.init import display, fitting, skeleton, survey, templates
from evalkit.tasks.init.typed import list_typed_sections


async def perform(settings: Settings) -> Outcome:
    target = _choose_target(settings)
    root = target.parent.resolve()
    searched = Path.cwd() if root.is_relative_to(Path.cwd()) else root
    typed = list_typed_sections(settings)
    spec = settings.agent.path or str(survey.find_agent(searched, settings.runs_dir))
    agent, inventory = await _inspect_agent(spec, settings)
    found = survey.find_cases(searched, agent.folder, settings.runs_dir)
    exam = fitting.choose_exam(settings, typed.pop("world", {}), found.files)

    tools = typed.pop("tools", {})
    stub_file, stubs = fitting.choose_stub_file(tools.get("stubs"), root, exam, inventory)
    backends = survey.find_backends(searched, agent.folder, settings.runs_dir)
    backend = fitting.choose_backend(tools.get("backend"), backends, root, exam, inventory)
    tools = {"live": [], "stubs": str(stub_file)} | fitting.fit_tools(inventory, exam.cases) | tools
    tools |= {"backend": backend.spec} if backend.spec else {}
    judges = typed.pop("judge", None) or {"auto": {}}
    others = {
        str(each.path): len(each.cases) for each in found.files if each.path not in exam.files
    }
    draft = templates.Draft(
        agent=_name_agent(spec, root),
        world=_relative(exam.world, root),
        other_files={_relative(path, root): size for path, size in others.items()},
        judges=_relative(judges, root),
        tools=_relative(tools, root),
        other_backends=[_relative(each, root) for each in backend.others],
        rest=_relative(typed, root),
    )
    texts = {stub_file: templates.render_stubs(inventory)} if stubs is None else {}
    if backend.skeleton and not backend.skeleton.exists():
        texts[backend.skeleton] = skeleton.render_backend(inventory)
    _create(texts | {target: templates.render_project(draft)})

    answered = {*(stubs or ()), *(backend.loaded.methods if backend.loaded else ())}
    unstubbed = [name for name in inventory.ordinary if name not in answered]
    display.show_findings(agent, inventory, exam, draft)
    for problem in found.problems:
        terminal.warn(f"Not read: {problem}")
    terminal.say(f"\nWrote {', '.join(str(shortest(each)) for each in (target, *texts))}.")
    if stubs is not None:
        terminal.say(
            f"Kept {shortest(stub_file)}, which has stubs for {counted(len(stubs), 'tool')}."
        )
    display.show_next_steps(target, draft, exam, backend, unstubbed)
    section = {
        "config": str(target),
        "stubs": str(stub_file),
        "backend": backend.spec,
        "written": [str(each) for each in (target, *texts)],
        "tools": list(inventory.ordinary),
        "unstubbed": unstubbed,
        "cases": len(exam.cases),
        "judges": list(judges),
        "found": {str(each.path): len(each.cases) for each in found.files},
        "problems": found.problems,
    }
    return Outcome(report={"init": section})


def _choose_target(settings: Settings) -> Path:
    target = choose_path(settings.overrides)
    if target is None:
        raise BadInput("task=init writes a project file. Drop config=null, or name a new file.")
    if os.path.lexists(target):
        raise BadInput(
            f"{shortest(target)} is there already, and task=init overwrites nothing. "
            "Edit it, or write another with config=FILE."
        )
    check_writable(target, "config")
    return target


async def _inspect_agent(spec: str, settings: Settings) -> tuple[AgentUnderTest, Inventory]:
    world = settings.world.part(settings.world.options)
    options = AgentOptions(kind="adk", path=spec)
    agent = AgentUnderTest.load(options, world, settings.default_model)
    try:
        return agent, await list_tools(agent.app).with_toolsets()
    finally:
        await agent.close()


def _name_agent(spec: str, root: Path) -> str:
    source, attribute = loading.split(spec)
    if not absolute(source).exists():
        return spec  # module:attribute
    path = os.path.relpath(absolute(source).resolve(), root)
    if attribute and not path.endswith(".py"):
        path = f"./{path}"  # or it would be read as a module
    return f"{path}:{attribute}" if attribute else path


def _relative(value: Any, root: Path) -> Any:
    """With the project's paths from the file's folder, so that it works in any checkout."""
    if isinstance(value, dict):
        return {key: _relative(each, root) for key, each in value.items()}
    if isinstance(value, str) and Path(value).is_absolute():
        path, colon, cases = value.partition(":") if not Path(value).exists() else (value, "", "")
        if any(map(Path(path).is_relative_to, (root, Path.cwd()))) or Path(path).exists():
            return os.path.relpath(path, root) + colon + cases
    return value


def _create(texts: dict[Path, str]) -> None:
    for path, text in texts.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", newline="\n") as file:
                file.write(text)
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}.") from None
