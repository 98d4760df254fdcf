"""The `adk deploy` command for a bundle, and where its models are to be called."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from evalkit.adk.agents import tree
from evalkit.export.folder import AgentSpec
from evalkit_plugins.deploy.serving import LOCATION, MULTI_REGIONS

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
"""requirements.txt pins what is installed here, which another Python may not be able to install."""

_GEMINI_3_OR_LATER = re.compile(r"gemini-(?![12]\.)")
_NEWER_OPTIONS = {
    "--python_version": f"the image has ADK's own choice of Python, where you have {PYTHON}",
    "--update_if_exists": "each deployment makes a new instance",
}


def deploy_command(out: Path, project: str | None, region: str) -> str:
    # Given a region and no project, ADK prints a failure and exits 0. This stops the shell first.
    project = project or '"${GOOGLE_CLOUD_PROJECT:?}"'
    options = [
        *(f"--project={project}", f"--region={region}", f"--display_name={out.name}"),
        *(f"--python_version={PYTHON}", "--update_if_exists", "--otel_to_cloud"),
    ]
    known = _known_options()
    usable = " ".join(each for each in options if each.partition("=")[0] in known)
    return f"adk deploy agent_engine {usable} {shlex.quote(str(out))}"


def deploy_warnings() -> Iterator[str]:
    """What the command cannot do with the installed ADK."""
    known = _known_options()
    for option, result in _NEWER_OPTIONS.items():
        if option not in known:
            yield f"{option} needs a newer ADK. Without it, {result}."


def choose_model_location(agent: AgentSpec, region: str) -> str | None:
    """`None` if the region itself will do. No single region serves Gemini 3."""
    if not any(map(_GEMINI_3_OR_LATER.match, _model_names(agent))):
        return None
    if (examined := os.environ.get(LOCATION)) in MULTI_REGIONS:
        return examined
    return "eu" if region.startswith("europe-") else "global"


def _model_names(agent: AgentSpec) -> list[str]:
    chosen = agent.model
    if chosen.kind != "auto":
        return [chosen.model_dump()["name"]] if chosen.kind == "gemini" else []
    models = map(tree.own_model, agent.loaded.agents.values())
    return [each if isinstance(each, str) else each.model for each in models]


def _known_options() -> set[str]:
    from google.adk.cli.cli_tools_click import cli_deploy_agent_engine

    return {option for each in cli_deploy_agent_engine.params for option in each.opts}
