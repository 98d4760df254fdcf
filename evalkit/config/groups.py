"""The Hydra groups and their choices: those in conf/, and those that plugins add."""

from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf

from evalkit._util.options import Options, flattened
from evalkit.config.models import DEFAULT_MODEL, MODELS
from evalkit.parts.registry import installed

_PACKAGE = Path(__file__).parent.parent
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
"""Inside the package in a wheel, beside it in a checkout."""

GROUPS = ("world", "agent", "model", "judge", "loop", "source", "task", "experiment")

MODEL_GROUPS = ("coach", "grader", "user", "baseline_model")
"""Those that have the choices of `model`, and no files of their own."""

ALL = (*GROUPS, *MODEL_GROUPS)

OmegaConf.register_new_resolver("evalkit.default_model", lambda: DEFAULT_MODEL, replace=True)


class PluginConfigs(SearchPathPlugin):
    """Adds the plugins' folders. Hydra cannot forget a plugin, so it leaves other apps alone."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        is_ours = any(each.path == str(CONF) for each in search_path.get_path())
        for folder in installed().config_dirs if is_ours else ():
            search_path.append("evalkit-plugin", f"file://{folder}")


def install_search_path() -> None:
    Plugins.instance().register(PluginConfigs)


def store_choices() -> None:
    """Tells Hydra of the choices that have no file."""
    for (group, name), node in _generated().items():
        package = "_global_" if group == "task" else None
        ConfigStore.instance().store(group=group, name=name, node=node, package=package)


def choices(group: str) -> list[str]:
    return sorted({*files(group), *installed().offers.get(group, {})})


def files(group: str) -> dict[str, Path]:
    folders = [*reversed(installed().config_dirs), CONF]
    return {path.stem: path for folder in folders for path in (folder / group).glob("*.yaml")}


def headline(path: Path) -> str:
    """The comment at the head of a config file."""
    lines = path.read_text(encoding="utf-8").splitlines()
    comments = (line[2:] for line in lines if line.startswith("# ") and "@package" not in line)
    return next(comments, "")


def is_global(path: Path) -> bool:
    """Whether a config file's keys start at the root, and not under its group."""
    return b"@package _global_" in path.read_bytes()


def owners() -> dict[str, list[str]]:
    """Every dotted key that any choice has, with the choices that have it."""
    trees = {"": yaml.safe_load((CONF / "config.yaml").read_text(encoding="utf-8"))}
    for group in GROUPS[:-1]:
        for name, path in files(group).items():
            tree = yaml.safe_load(path.read_bytes())
            trees[f"{group}={name}"] = tree if is_global(path) else {group: tree}
    for (group, name), node in _generated().items():
        trees[f"{group}={name}"] = node if group == "task" else {group: node}
    found: dict[str, list[str]] = {group: [""] for group in ALL}
    for choice, tree in trees.items():
        for key in flattened(tree):
            if not key.startswith(("defaults", "hydra")):
                found.setdefault(key, []).append(choice)
    return found


def _generated() -> dict[tuple[str, str], dict[str, Any]]:
    nodes = {
        (role, kind): defaults_of(schema) | {"kind": kind}
        for role in MODEL_GROUPS
        for kind, schema in MODELS.items()
    }
    for role in MODEL_GROUPS:
        nodes[role, "gemini"]["name"] = "${default_model}"
    for group, offers in installed().offers.items():
        for name in offers.keys() - files(group).keys():
            values = defaults_of(offers[name].part.Options)
            nodes[group, name] = _shape(group, name, values)
            # So that judge.MEMBER.OPTION can be set under the judge that chooses its members.
            for member, own in getattr(offers[name].part, "members", {}).items():
                nodes[group, name][member] = defaults_of(offers[member].part.Options) | own
    return nodes


def _shape(group: str, name: str, options: dict[str, Any]) -> dict[str, Any]:
    if group == "task":  # whose options are a section of the root
        return {"task": name} | ({name: options} if options else {})
    return {name: options} if group == "judge" else {"kind": name, **options}


def defaults_of(schema: type[Options]) -> dict[str, Any]:
    required = dict.fromkeys(schema.model_fields)
    return required | schema.model_construct().model_dump(mode="json")
