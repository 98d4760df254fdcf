"""Points an alias in MLflow's prompt registry at what is installed."""

from collections.abc import Mapping
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import describe
from evalkit.config.settings import MlflowOptions
from evalkit.store.run_ref import tracking_uri

ALIAS = "production"


def move(
    app: str,
    texts: Mapping[str, str],
    runs_dir: Path,
    *,
    options: MlflowOptions,
    tags: Mapping[str, str] = {},
    withdrawn: Mapping[str, str] = {},
) -> dict[str, int]:
    """Returns the version that each alias now names. A fault of MLflow's is only reported.

    `texts` and `withdrawn` are by agent; the second are those that nothing has replaced.
    """
    if not options.enabled:
        terminal.say(f"MLflow is off, so the alias @{ALIAS} was not moved.", "dim")
        return {}
    moved = {}
    try:
        from evalkit.mlflow.store import Store

        store = Store(tracking_uri(runs_dir), runs_dir, options.prompt_schema)
        for agent, text in texts.items():
            prompt = store.prompt(app, agent, text)
            store.client.set_prompt_alias(prompt.name, ALIAS, prompt.version)
            for key, value in tags.items():
                store.client.set_prompt_version_tag(prompt.name, prompt.version, key, value)
            moved[f"prompts:/{prompt.name}@{ALIAS}"] = int(prompt.version)
        for agent, text in withdrawn.items():
            store.client.delete_prompt_alias(store.prompt(app, agent, text).name, ALIAS)
    except Exception as error:
        terminal.warn(
            f"The files are in place, but MLflow's alias @{ALIAS} was not moved: "
            f"{describe(error)[:300]}"
        )
    for uri, version in moved.items():
        terminal.say(f"MLflow: {uri} is now version {version}.")
    return moved
