"""What differs in how two runs were set up."""

from collections.abc import Iterator
from typing import Any

from evalkit.config.tools import ToolOptions
from evalkit.store.records import Manifest

_BOOKKEEPING = ("name", "run", "resume", "runs_dir", "cache_dir", "report", "mlflow")


def config_differences(before: Manifest, after: Manifest) -> dict[str, tuple[Any, Any]]:
    return dict(_differences(_conditions(before), _conditions(after), ""))


def list_agent_changes(before: Manifest, after: Manifest) -> list[str] | None:
    old, new = before.agent_version, after.agent_version
    return old.list_changes(new) if old and new else None


def _conditions(manifest: Manifest) -> dict[str, Any]:
    """The config, and what it does not show: whom `model=auto` chose, and the code's versions."""
    config = {key: value for key, value in manifest.config.items() if key not in _BOOKKEEPING}
    # A run from before `tools` had its defaults. The stub file may change under the same name.
    tools = ToolOptions().model_dump() | config.get("tools", {})
    config["tools"] = tools | {"stubs_digest": manifest.identity.get("stubs")}
    roles = {model.role: model.name for model in reversed(manifest.models)}
    return config | {"answered_by": roles, "versions": manifest.versions, "commit": manifest.commit}


def _differences(before: Any, after: Any, key: str) -> Iterator[tuple[str, tuple[Any, Any]]]:
    if key in ("judge", "audit") and set(before or ()) != set(after or ()):
        yield key, (list(before or ()), list(after or ()))
        for name in before or ():
            if name in (after or ()):
                yield from _differences(before[name], after[name], f"{key}.{name}")
    elif isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            place = f"{key}.{name}" if key else name
            old, new = before.get(name), after.get(name)
            # A switch that one run never had was off in it.
            if (name in before and name in after) or not (old is False or new is False):
                yield from _differences(old, new, place)
    elif before != after:
        yield key, (before, after)
