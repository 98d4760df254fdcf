"""`task=bundle`: the agent with its installed instruction, as a folder to deploy."""

import os
import shlex
from typing import Annotated

from pydantic import Field

from evalkit._util import options, terminal
from evalkit.config.settings import Settings
from evalkit.reports.console import shortest
from evalkit.runner import instructions
from evalkit.store import install_path
from evalkit.store.outcome import Outcome
from evalkit.tasks.deploy.bundle import bundle
from evalkit.tasks.deploy.command import choose_model_location, deploy_command, deploy_warnings
from evalkit.tasks.deploy.serving import ROWS
from evalkit.tasks.export import prepare_folder
from evalkit.tasks.exporting.folder import AgentSpec, default_place
from evalkit.tasks.exporting.recipe import SIMULATED

CloudName = Annotated[str, Field(pattern=r"^\w[\w.:-]*$")]


class BundleOptions(options.Options):
    out: options.UserPath | None = None
    project: CloudName | None = None
    region: CloudName = "us-central1"
    model_location: CloudName | None = None
    dataset: Annotated[str, Field(pattern=r"^\w+$")] = "agent_analytics"
    location: CloudName = "US"


async def perform(settings: Settings) -> Outcome:
    asked = settings.task_options(BundleOptions)
    context = prepare_folder(settings, judged=False)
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
    left_out = bundle(agent, out, texts, config, settings.runs_dir)

    here, command = shortest(out), deploy_command(shortest(out), asked.project, asked.region)
    terminal.say(f"Bundled {context.agent.root_name} in {here}.")
    terminal.say(f"Instruction: {name or 'its own, since none is installed'}")
    if settings.model.kind == "simulated":
        terminal.say(SIMULATED, "yellow")
    elif settings.model.kind == "auto" and not settings.agent.path:
        terminal.say("Model: Gemini where the bundle finds credentials, and else simulated")
    for path, why in left_out.items():
        terminal.say(f"Left out: {shortest(path)} ({why})", "yellow")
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
