"""`run=` and `resume=` take an earlier run's config, under what the command line says now."""

import copy
from typing import Any

from evalkit._util.errors import BadInput
from evalkit._util.options import absolute
from evalkit.config import hydra_private
from evalkit.config.live_tools import allowed_by_both, read_patterns
from evalkit.config.project.file import choose_path, is_file_choice
from evalkit.config.project.layer import Layer
from evalkit.config.settings import keys_of
from evalkit.store.live_tools import read_live_tools
from evalkit.store.locate import locate

_NEVER = ("run", "resume", "report", "runs_dir")
_OF_ONE_RUN = ("name", "only")
_ONLY_TO_RESUME = (
    "task",
    "loop",
    "baseline",
    "baseline_model",
    "fail_under",
    "margin",
    "gate",
    "mlflow",
    "limits",
    "cache",
)


def inherited(tree: dict[str, Any], overrides: list[str], layer: Layer) -> dict[str, Any]:
    if tree.get("run") and tree.get("resume"):
        raise BadInput("Give run= or resume=, not both.")
    key = "resume" if tree.get("resume") else "run"
    if not tree.get(key):
        return tree
    given = _list_given(overrides)
    if "experiment" in given:
        raise BadInput(f"{key}= brings its own config. Drop experiment=, and name what to change.")
    folder = locate(str(tree[key]), absolute(tree["runs_dir"]), key)
    stored = copy.deepcopy(folder.manifest.config)
    if folder.manifest.task == "sweep":
        if key == "resume":
            raise BadInput(f"{folder.path} is a sweep. Resume its jobs, each by its own folder.")
        stored = {}
    if key == "run" and stored:
        stored.pop(stored["task"], None)
    fresh = _NEVER + (_ONLY_TO_RESUME if key == "run" else ())
    fresh += _OF_ONE_RUN if key == "run" else ()
    merged = tree | {name: value for name, value in stored.items() if name not in fresh}
    if key == "resume":
        merged["run"] = stored.get("run")
        merged["default_model"] = stored["default_model"]
    elif stored and _is_plain_exam(tree) and _is_plain_exam(folder.manifest.config):
        # A cap that the earlier run lacked stays, so that a repeat never lifts today's.
        limits = {name: each for name, each in stored["limits"].items() if each is not None}
        merged |= {"fail_under": stored["fail_under"], "limits": tree["limits"] | limits}
    if "runs_dir" not in given and folder.path.parent.name != "downloads":
        merged["runs_dir"] = str(folder.path.parent)
    # An earlier run never lets a tool run that today's config does not.
    for live in (read_live_tools(folder), read_patterns(tree["tools"]["live"])):
        if live is not None:
            both = allowed_by_both(live, read_patterns(merged["tools"]["live"]))
            merged["tools"] = merged["tools"] | {"live": both}
    # Groups first, so that their options are laid over the new choice.
    for dotted in sorted(given, key=len):
        _take(merged, tree, dotted.split("."))
    earlier = folder.manifest.overrides
    asked = "tools.live" in given or (key == "resume" and "tools.live" in _list_given(earlier))
    # Without a project file, then or now, the earlier command is all that the user has said.
    in_project = layer.file or (any(map(is_file_choice, earlier)) and choose_path(earlier))
    if in_project and layer.live is None and not asked and _allows_users_tools(merged):
        merged["tools"] = merged["tools"] | {"live": None}
    return merged | {key: str(folder.path)}


def _allows_users_tools(config: dict[str, Any]) -> bool:
    """For a world's own agent a list only holds tools back, since an unset key allows all."""
    agent = config["agent"]
    return bool(config["tools"]["live"] and (agent["kind"] != "default" or agent["path"]))


def _is_plain_exam(config: dict[str, Any]) -> bool:
    loop = (config.get("loop") or {}).get("kind", "none")
    return config["task"] in ("run", "rejudge") and loop == "none"


def _list_given(overrides: list[str]) -> set[str]:
    return {key for each in overrides for key in _list_keys(each)}


def _list_keys(override: str) -> set[str]:
    """`tools={confirm:reject}` sets one key, and must leave the stored `tools.live` alone."""
    keys = keys_of([override])
    if keys == {"tools"} and isinstance(section := hydra_private.parse(override).value(), dict):
        return {f"tools.{name}" for name in section}
    return keys


def _take(merged: dict[str, Any], tree: dict[str, Any], path: list[str]) -> None:
    """Copies one key from the new config. A choice made again keeps its stored options."""
    head, *rest = path
    if head not in tree:
        return
    old, new = merged.get(head), tree[head]
    if not (isinstance(old, dict) and isinstance(new, dict)):
        merged[head] = new
    elif rest:
        _take(old, new, rest)
    elif head == "judge":
        merged[head] = {name: old.get(name, options) for name, options in new.items()}
    elif "kind" not in new or old.get("kind") != new["kind"]:
        merged[head] = new
