"""YAML that keeps what was typed.

YAML 1.1 reads 16:45 as 1005, 01730 as 984 and NO as false, and 1.2 still reads 01730 as 1730 and
1.10 as 1.1. Here a plain scalar is text, unless JSON would write its value in the same characters.

ruamel.yaml would refuse a repeated key for us, but it reads by 1.2, cuts `Order #12` short in
silence, and takes about 1.4 times the CPU on a table of cases.
"""

import json
import re
from typing import Any, ClassVar

import yaml

_CONSTANTS = {"true": True, "false": False, "null": None}
_WORDS = {"yes": True, "on": True, "no": False, "off": False}

_NULL = re.compile(r"(~|null|)\Z")
_VALUE = re.compile(
    r"(true|True|TRUE|false|False|FALSE|Null|NULL|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF"
    r"|0|-?[1-9][0-9]*"
    r"|(-?(0|[1-9][0-9]*))?\.[0-9]+([eE][-+][0-9]+)?)\Z"
)
_NUMBER = re.compile(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)(e[-+]?\d+)?|0x[\da-f]+")
_CUT_OFF = re.compile(r"[ \t]+#\d")


class Ambiguous(str):
    """An unquoted 1.10, True or yes. It is text, unless its place calls for something else."""

    @property
    def value(self) -> object:
        return _CONSTANTS.get(self.lower(), str(self)) if self.isalpha() else float(self)


class Loader(yaml.SafeLoader):
    """Also refuses what PyYAML would lose in silence: a repeated key, and the 12 of `Order #12`."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise ValueError(f"line {key.start_mark.line + 1} repeats {key.value!r}")
                seen.add(key.value)
        return node

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        node = super().compose_scalar_node(anchor)
        end = node.end_mark
        if node.style is None and end.buffer and _CUT_OFF.match(end.buffer, end.pointer):
            raise ValueError(
                f"on line {end.line + 1}, the # starts a comment. Put the text in quotes, or "
                "a space after the # of a comment"
            )
        return node

    def construct_plain(self, node: yaml.ScalarNode) -> object:
        if re.fullmatch(r"-?\d+", node.value):
            return int(node.value)
        typed = Ambiguous(node.value)
        return typed.value if json.dumps(typed.value) == typed else typed


Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"<<\Z"), None)
Loader.add_implicit_resolver("tag:yaml.org,2002:null", _NULL, None)
Loader.add_implicit_resolver("!plain", _VALUE, None)
Loader.add_constructor("!plain", Loader.construct_plain)


def as_data(value: Any, *, numbers: bool = True) -> Any:
    """For what is computed with, such as state or a schema, where 12.50 is a number as in JSON."""
    if isinstance(value, dict):
        return {key: as_data(item, numbers=numbers) for key, item in value.items()}
    if isinstance(value, list):
        return [as_data(item, numbers=numbers) for item in value]
    if isinstance(value, Ambiguous):
        return value.value if numbers or value.isalpha() else str(value)
    return value


def as_flag(value: object) -> object:
    """For what must be true or false, which people also write as yes, no, on and off."""
    return _WORDS.get(value.lower(), value.value) if isinstance(value, Ambiguous) else value


def spells(text: str, value: object) -> bool:
    """Whether the text is a way to type this number or boolean, other than JSON's own."""
    word = text.lower()
    if isinstance(value, bool):
        return _WORDS.get(word) is value
    if not isinstance(value, int | float) or not _NUMBER.fullmatch(word):
        return False
    digits = word.replace("_", "")
    try:
        whole = "." not in digits and "e" not in digits
        number = int(digits, 16) if "x" in digits else int(digits) if whole else float(digits)
    except ValueError:  # too many digits
        return False
    return number == value and json.dumps(number) != text
