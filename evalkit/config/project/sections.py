"""Checks every key of the project file, whatever the command, and reads its values by type."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from evalkit._util.errors import BadInput, suggest, unknown
from evalkit._util.options import find_schema
from evalkit._util.yaml_loader import as_data, as_flag
from evalkit.config import groups
from evalkit.config.agent import is_resource
from evalkit.config.models import MODELS, ModelOptions
from evalkit.config.project import paths
from evalkit.config.project.file import Place, ProjectFile
from evalkit.config.settings import AgentOptions, Settings
from evalkit.parts.registry import installed

_DEFAULT_KINDS = {"world": "dinner", "model": "auto", "loop": "none", "source": "file"}
_REFUSED = {
    "config": "One project file cannot name another. Drop it.",
    "defaults": "The project file has no Hydra header. Choose a group as in `world: evalset`.",
    "dry_run": "dry_run belongs on the command line. Here, no exam would ever run.",
    "hydra": "Hydra's own keys belong on the command line.",
    "install.edit": "Editing the agent's files takes install.edit=true on the command line.",
    "install.force": "Overruling the gate takes install.force=true on the command line.",
}


@dataclass
class Sections:
    choices: dict[str, str] = field(default_factory=dict)
    """For each group that the file chooses, what would follow `GROUP=` on a command line."""
    values: dict[str, Any] = field(default_factory=dict)
    """The rest, in the shape of a composed config."""
    of_tasks: set[str] = field(default_factory=set)
    """The sections that only the task of that name reads."""


def read_sections(file: ProjectFile, config_dir: Path | None) -> Sections:
    reader = _Reader(file, config_dir)
    for key, value in file.data.items():
        reader.read_entry(str(key), value)
    return reader.found


class _Reader:
    def __init__(self, file: ProjectFile, config_dir: Path | None) -> None:
        self.file, self.config_dir, self.found = file, config_dir, Sections()
        self.fields = _fields_of(Settings)
        schemas = {name: each.part.Options for name, each in installed().offers["task"].items()}
        self.tasks = {name: schema for name, schema in schemas.items() if schema.model_fields}

    def read_entry(self, key: str, value: object) -> None:
        place = (key,)
        self._refuse_special(place)
        if key == "evalset":
            if "world" in self.file.data:
                raise self.file.error(place, "evalset is short for a world. Keep one of the two.")
            self.found.choices["world"] = "evalset"
            path = paths.anchor(self._read_name(value, place), self.file.path.parent)
            self.found.values["world"] = {"path": path}
        elif key in ("judge", "audit"):
            self._read_judges(key, value)
        elif key == "agent":
            self._read_agent(value)
        elif key in ("task", "experiment"):
            if value is not None:
                self.found.choices[key] = self._read_choice(key, value, place)
        elif key in _DEFAULT_KINDS or ModelOptions in _types_in(self.fields.get(key)):
            self._read_group(key, value)
        elif key in self.fields:
            is_section = find_schema(self.fields[key]) is not None
            if not (is_section and value is None):  # all its lines are commented out
                self.found.values[key] = self._read_value(value, self.fields[key], place)
        elif schema := self.tasks.get(key):
            self.found.of_tasks.add(key)
            self.found.values[key] = self._read_schema(value, schema, place)
        else:
            raise self._unknown(place, [*self.fields, *self.tasks, "evalset"])

    def _read_agent(self, value: object) -> None:
        if isinstance(value, str):
            place = "url" if "://" in value or is_resource(value) else "path"
            value = {"kind" if value in groups.choices("agent") else place: value}
        if section := self._read_keys(value, _fields_of(AgentOptions), ("agent",)):
            kind = section.pop("kind", "adk")
            self.found.choices["agent"] = self._read_choice("agent", kind, ("agent", "kind"))
            self.found.values["agent"] = section

    def _read_group(self, group: str, value: object) -> None:
        if value is None:
            return
        section = dict(value) if isinstance(value, dict) else {"kind": value}
        if kind := section.pop("kind", None):
            kind = self.found.choices[group] = self._read_choice(group, kind, (group, "kind"))
        elif not (kind := _DEFAULT_KINDS.get(group)):
            raise self.file.error((group,), f"{group} needs a kind, as in `kind: gemini`.")
        elif group == "source":
            self.found.choices[group] = kind
        self.found.values[group] = self._read_options(group, kind, section, (group,))

    def _read_judges(self, key: str, value: object) -> None:
        if value is None:
            return
        named: list[tuple[Place, object, object]] = []
        for number, item in enumerate(value if isinstance(value, list) else [value]):
            place: Place = (key, number) if isinstance(value, list) else (key,)
            if isinstance(item, dict):
                named += [((*place, str(name)), name, each) for name, each in item.items()]
            else:
                named.append((place, item, None))
        judges: dict[str, Any] = {}
        for place, written, options in named:
            if (name := self._read_choice("judge", written, place)) in judges:
                raise self.file.error(place, f"The judge {name} is named twice. Keep one.")
            judges[name] = self._read_options("judge", name, options, place)
        if key == "judge":
            if not judges:
                raise self.file.error((key,), "No judge is named. Name one, or drop the key.")
            self.found.choices[key] = f"[{','.join(judges)}]"
            judges = {name: options for name, options in judges.items() if options}
        self.found.values[key] = judges

    def _read_choice(self, group: str, value: object, place: Place) -> str:
        """Only a known name is ever handed to Hydra."""
        known = groups.choices(group) if group in groups.GROUPS else list(MODELS)
        if self.config_dir:
            known += [path.stem for path in (self.config_dir / group).glob("*.yaml")]
        if (name := self._read_name(value, place)) not in known:
            raise self.file.error(place, unknown(group, name, known))
        return name

    def _read_name(self, value: object, place: Place) -> str:
        if not isinstance(value, str):
            raise self.file.error(place, f"{_dotted(place)} takes one name, not {value!r:.60}.")
        return value

    def _read_options(self, group: str, kind: str, value: object, place: Place) -> dict[str, Any]:
        offers = installed().offers
        if kind == "none":
            return self._read_keys(value, {}, place)
        offer = offers.get(group, {}).get(kind)
        schema = offer.part.Options if offer else None if group in offers else MODELS.get(kind)
        return self._read_schema(value, schema, place)

    def _read_schema(
        self, value: object, schema: type[BaseModel] | None, place: Place
    ) -> dict[str, Any]:
        """With no schema, as for a choice from --config-dir, keys are checked once composed."""
        fields = _fields_of(schema) if schema else {}
        if isinstance(value, dict) and (not schema or schema.model_config.get("extra") == "allow"):
            fields = dict.fromkeys(map(str, value), Any) | fields
        return self._read_keys(value, fields, place)

    def _read_keys(self, value: object, fields: dict[str, Any], place: Place) -> dict[str, Any]:
        if not isinstance(value, dict | None):
            message = f"{_dotted(place)} takes lines of `key: value`, not {value!r:.60}."
            raise self.file.error(place, message)
        section = {}
        for key, each in (value or {}).items():
            inner = (*place, str(key))
            self._refuse_special(inner)
            if key not in fields:
                raise self._unknown(inner, fields)
            section[key] = self._read_value(each, fields[key], inner)
        return section

    def _read_value(self, value: object, annotation: object, place: Place) -> Any:
        types = set(_types_in(annotation))
        if (schema := find_schema(annotation)) and (isinstance(value, dict) or types == {schema}):
            return self._read_schema(value, schema, place)
        if isinstance(value, dict | list) and types & {dict, list} == {dict, list} - {type(value)}:
            wanted = "a list" if list in types else "lines of `key: value`"
            raise self.file.error(place, f"{_dotted(place)} takes {wanted}, not {value!r:.60}.")
        if isinstance(value, dict):
            return {str(k): self._read_value(v, Any, (*place, str(k))) for k, v in value.items()}
        if isinstance(value, list):
            return [self._read_value(each, annotation, (*place, n)) for n, each in enumerate(value)]
        if not (types and types <= {str, Path, list}):
            value = as_data(as_flag(value) if bool in types else value, numbers=str not in types)
        elif value is not None:  # such as the case 12
            value = json.dumps(value) if isinstance(value, bool) else str(value)
        if not isinstance(value, str):
            return value
        value = str(value)  # OmegaConf takes no subclass
        if Path in types and str not in types:
            return paths.anchor(value, self.file.path.parent)
        return paths.anchor_if_path(_dotted(place), value, self.file.path.parent)

    def _refuse_special(self, place: Place) -> None:
        if (key := _dotted(place)) in _REFUSED:
            raise self.file.error(place, _REFUSED[key])

    def _unknown(self, place: Place, valid: Iterable[str]) -> BadInput:
        key, last = _dotted(place), str(place[-1])
        if "." in last or "=" in last:
            *heads, tail = last.partition("=")[0].split(".")
            nested = "".join(f"{head}: {{" for head in heads) + f"{tail}: ..." + "}" * len(heads)
            hint = f"Write it as `{nested}`."
        elif owners := [each for each in groups.owners().get(key, ()) if each]:
            group, _, kind = owners[0].partition("=")
            hint = f"It is an option of {' or '.join(owners)}: give {group} `kind: {kind}`."
        else:
            hint = suggest(last, sorted(valid))
        return self.file.error(place, f"Unknown key {key!r}. {hint}".rstrip())


def _dotted(place: Place) -> str:
    return ".".join(step for step in place if isinstance(step, str))


def _fields_of(schema: type[BaseModel]) -> dict[str, Any]:
    fields = schema.model_fields.items()
    return {each.alias or name: each.annotation for name, each in fields if not each.exclude}


def _types_in(annotation: object) -> Iterator[object]:
    """The types that a value may have, with those of a list's items, apart from `None`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _types_in(arguments[0])
    elif origin is Literal:
        yield from map(type, arguments)
    elif origin in (Union, UnionType, list):
        yield from [list] if origin is list else []
        for each in arguments:
            yield from _types_in(each)
    elif annotation not in (None, NoneType):
        yield origin or annotation
