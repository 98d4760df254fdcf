"""`task=bundle`: the agent with its installed instruction, as a folder to deploy."""

import glob
import os
import shlex
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit.config.settings import Settings
from evalkit.export.folder import AgentSpec, default_place
from evalkit.export.recipe import SIMULATED
from evalkit.job.prepare import build_offline_context
from evalkit.reports.console import shortest
from evalkit.runner import instructions
from evalkit.store import install_path
from evalkit.store.outcome import Outcome
from evalkit_plugins.deploy.bundle import bundle
from evalkit_plugins.deploy.command import choose_model_location, deploy_command, deploy_warnings
from evalkit_plugins.deploy.options import BundleOptions
from evalkit_plugins.deploy.packing import INCLUDABLE, Packing
from evalkit_plugins.deploy.serving import ROWS


async def perform(settings: Settings, asked: BundleOptions) -> Outcome:
    context = build_offline_context(settings, judged=False)
    agent = AgentSpec(context.agent, settings.agent, settings.world, settings.model, settings.seed)
    out = asked.out or default_place(settings.runs_dir / "bundles", context.agent.name)
    # Where the user names the place, finding nothing there is an error.
    installed = settings.install.path or any(
        instructions.is_for(context.agent, file.stem) for file in install_path.DEFAULT.glob("*.txt")
    )
    name = settings.instruction or ("installed" if installed else None)
    texts = instructions.resolve(
        name, "instruction", context.world, context.agent, settings.install.path
    )
    location = asked.model_location or choose_model_location(agent, asked.region)
    config = {"dataset": asked.dataset, "location": asked.location, "model_location": location}
    packing = _plan_packing(settings, asked.include, context.agent.folder, out)
    bundle(agent, out, texts, config, packing)
    left_out = packing.left_out if settings.agent.path else {}

    here, command = shortest(out), deploy_command(shortest(out), asked.project, asked.region)
    terminal.say(f"Bundled {context.agent.root_name} in {here}.")
    terminal.say(f"Instruction: {name or 'its own, since none is installed'}")
    if settings.model.kind == "simulated":
        terminal.say(SIMULATED, "yellow")
    elif settings.model.kind == "auto" and not settings.agent.path:
        terminal.say("Model: Gemini where the bundle finds credentials, and else simulated")
    for path, why in left_out.items():
        terminal.say(f"Left out: {shortest(path)} ({why})", "yellow")
    if any(why in INCLUDABLE for why in left_out.values()):
        terminal.say("If the agent needs one of those, name it in bundle.include.")
    terminal.say(f"\nTo serve it here, with its rows in {here / ROWS}:")
    stay_local = f"EVALKIT_ROWS={shlex.quote(str(here / ROWS))} "
    serve = shlex.join(["adk", "api_server", str(here)])
    terminal.say(stay_local + serve if os.environ.get("GOOGLE_CLOUD_PROJECT") else serve)
    terminal.say(f"\nTo deploy it, with its rows in the BigQuery dataset {asked.dataset}:")
    terminal.say(command)
    if location:
        terminal.say(f"It will call Vertex's models in {location} (bundle.model_location).")
    for warning in deploy_warnings():
        terminal.say(warning, "yellow")
    report = {
        "out": str(out),
        "instruction": name,
        "rows": str(out / ROWS),
        "command": command,
        "left_out": {str(path): why for path, why in left_out.items()},
    }
    return Outcome(report={"bundle": report})


def _plan_packing(settings: Settings, include: list[str], home: Path | None, out: Path) -> Packing:
    exam = (each.resolve() for each in settings.exam_paths)
    return Packing(
        avoid=[out.resolve(), settings.runs_dir.resolve()],
        # `world.path` may be the agent's own folder, for the evalsets in it.
        exam=[each for each in exam if not (home and home.is_relative_to(each))],
        included=[path for pattern in include for path in _find_included(pattern, home)],
    )


def _find_included(pattern: str, home: Path | None) -> list[Path]:
    if home:
        names = glob.glob(pattern, root_dir=home, recursive=True)  # noqa: PTH207  # takes any text
        paths = [Path(os.path.normpath(home / name)) for name in names]
        if paths and all(each.is_relative_to(home) for each in paths):
            return paths
    raise BadInput(
        f"bundle.include: {pattern} is not in the agent's folder. "
        "Give a path or a pattern that starts from there, such as data/*.json."
    )
