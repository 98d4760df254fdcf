"""Typed schemas for config, and their errors in the user's words."""

import os.path
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from evalkit._util.errors import BadInput, suggest


class BadValue(BadInput):
    """A value that its schema refuses, at the dotted `key`."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class Options(BaseModel):
    """The schema of one config section. Unknown keys are refused."""

    # Hydra reads `cases=12` as a number, though the user means a name.
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[list[str], BeforeValidator(_listed)]
"""One name or a list of them."""

Fraction = Annotated[float, Field(ge=0, le=1)]


def absolute(path: str | Path) -> Path:
    # `Path.expanduser` raises on a `~name` that is no user's.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


UserPath = Annotated[Path, AfterValidator(absolute)]
"""A path made absolute, so that a stored config means the same from any folder."""

_FILE_NAME = re.compile(
    r".*\.(txt|md|rst|ya?ml|json|docx?|pdf)|(?=.*[a-z])[^\s/]*/\S*", re.IGNORECASE
)


def is_file(text: str) -> bool:
    return os.path.isfile(absolute(text))  # noqa: PTH113  # `Path.is_file` raises on a long text


def looks_like_file(text: str) -> bool:
    """For a value that may be words or a path, so that a mistyped path is not taken for words."""
    return "://" not in text and bool(_FILE_NAME.fullmatch(text))


def _absolute_if_file(text: str) -> str:
    return str(absolute(text)) if is_file(text) else text


TextOrFile = Annotated[str, AfterValidator(_absolute_if_file)]
TextsOrFiles = Annotated[list[TextOrFile], BeforeValidator(_listed)]

Schema = TypeVar("Schema", bound=BaseModel)


def validated(schema: type[Schema], values: object, section: str = "") -> Schema:
    """Checks `values` against a schema. `section` is their place in the config, or their file."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(filter(None, [section, *map(str, problem["loc"])]))
        raise BadValue(_explain(problem, schema, key), key) from None


def flattened(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested config by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _explain(problem: Mapping[str, Any], schema: type[BaseModel], key: str) -> str:
    place = problem["loc"]
    if problem["type"] == "extra_forbidden":
        return f"Unknown key {key!r}. {suggest(str(place[-1]), _keys_at(schema, place[:-1]))}"
    if problem["type"] == "missing":
        return f"{key} is required."
    if problem["type"] == "literal_error":
        choices = problem["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{key} cannot be {problem['input']!r}. {suggest(str(problem['input']), choices)}"
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if isinstance(problem["input"], dict):
        return f"{key}: {message}." if key else f"{message}."
    return f"{key} cannot be {problem['input']!r}: {message[0].lower()}{message[1:]}."


def _keys_at(schema: type[BaseModel], place: Sequence[str | int]) -> list[str]:
    for step in place:
        if step in schema.model_fields:
            schema = find_schema(schema.model_fields[str(step)].annotation) or schema
    return list(schema.model_fields)


def find_schema(annotation: object) -> type[BaseModel] | None:
    """The first schema that a field's type mentions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(find_schema, get_args(annotation))), None)
