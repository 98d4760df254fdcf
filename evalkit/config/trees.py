"""Nested config as plain data, made ready for `OmegaConf.merge`."""

import re
from collections.abc import Collection
from typing import Any

Tree = dict[str, Any]


def without(tree: Tree, keys: Collection[str], prefix: str = "") -> Tree:
    """All but these dotted keys, and what is under them."""
    return {
        key: without(value, keys, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in tree.items()
        if f"{prefix}{key}" not in keys
    }


def only(tree: Tree, keys: Collection[str], prefix: str = "") -> Tree:
    """Just these dotted keys, and what is under them."""
    kept = {}
    for key, value in tree.items():
        if f"{prefix}{key}" in keys:
            kept[key] = value
        elif isinstance(value, dict) and (inner := only(value, keys, f"{prefix}{key}.")):
            kept[key] = inner
    return kept


def escape(value: Any) -> Any:
    """Data whose every text OmegaConf resolves to itself."""
    if isinstance(value, dict):
        return {key: escape(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(escape, value))
    return escape_text(value) if isinstance(value, str) else value


def escape_text(text: str) -> str:
    if text == "???":  # OmegaConf's mark of a missing value, for which it has no escape
        return "${oc.select:_,'???'}"
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
