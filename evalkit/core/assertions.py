"""Plain checks on an answer, as a case's "assert" states them."""

import json
import re
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from evalkit._util.options import Options


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _refuse_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _check_filled(text: str) -> str:
    if not text.strip():
        raise ValueError("blank text checks nothing")
    return text


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression ({error})") from None
    return pattern


def _check_schema(schema: dict[str, Any]) -> dict[str, Any]:
    if problem := _find_schema_problem(json.dumps(schema, default=str)):
        raise ValueError(f"not a JSON Schema ({problem})")
    return schema


# Cached, since every stored attempt repeats its case.
@lru_cache(maxsize=256)
def _find_schema_problem(text: str) -> str | None:
    import jsonschema  # late, since few cases have a schema

    schema = json.loads(text)
    if not isinstance(schema.get("$schema", ""), str):
        return "'$schema' must be text"
    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        return str(error.message)
    return _find_broken_reference(schema)


def _find_broken_reference(schema: dict[str, Any]) -> str | None:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    waiting = [(root, Registry[Any]().resolver_with_root(root))]
    while waiting:
        resource, resolver = waiting.pop()
        if isinstance(resource.contents, dict) and "$ref" in resource.contents:
            reference = resource.contents["$ref"]
            try:
                resolver.lookup(str(reference))
            except (Unresolvable, ValueError, TypeError):
                return f"the $ref {reference!r} is not inside it, and none is fetched"
        waiting += [(each, resolver.in_subresource(each)) for each in resource.subresources()]
    return None


_NUMBER = BeforeValidator(_refuse_bool)
_Text = Annotated[str, AfterValidator(_check_filled)]
_Pattern = Annotated[_Text, AfterValidator(_check_pattern)]

_FIGURE = r"(?:\d{1,3}(?:,\d{3})+|\d*)\.?\d*(?<=\d)"
_APPROX = re.compile(rf"([+-]?{_FIGURE})\s*(?:(?:±|\+/?-)\s*({_FIGURE})\s*(%)?)?")


class Approx(BaseModel):
    """A number within a tolerance. It may be written as `45 ± 0.5` or `45 +- 2%`."""

    model_config = Options.model_config

    value: Annotated[float, Field(allow_inf_nan=False), _NUMBER]
    tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False), _NUMBER] = 0

    @model_validator(mode="before")
    @classmethod
    def _parse(cls, given: object) -> object:
        if not isinstance(given, str | int | float):
            return given
        if not isinstance(given, str):
            return {"value": given}
        if not (found := _APPROX.fullmatch(given.strip())):
            raise ValueError(f"write {given!r} as a number and its tolerance: 45 ± 0.5 or 45 +- 2%")
        value, tolerance = (Decimal(each.replace(",", "")) for each in (found[1], found[2] or "0"))
        share = abs(value) / 100 if found[3] else 1
        return {"value": float(value), "tolerance": float(tolerance * share)}

    def accepts(self, number: Decimal) -> bool:
        # In decimal, since 0.4 - 0.3 is over 0.1 in binary.
        return abs(number - Decimal(str(self.value))) <= Decimal(str(self.tolerance))

    def __str__(self) -> str:
        return f"{self.value:.15g} ± {self.tolerance:.15g}"


class Assertions(BaseModel):
    """Every one that is set must hold. One text may stand for a list of one."""

    model_config = Options.model_config

    contains: Annotated[list[_Text], BeforeValidator(_as_list)] = []
    not_contains: Annotated[list[_Text], BeforeValidator(_as_list)] = []
    approx: Annotated[list[Approx], BeforeValidator(_as_list)] = []
    equals: str | None = None
    regex: Annotated[list[_Pattern], BeforeValidator(_as_list)] = []
    json_schema: Annotated[dict[str, Any], AfterValidator(_check_schema)] | None = None
    """An empty schema asks only that the answer is JSON."""
    max_seconds: Annotated[float, Field(gt=0), _NUMBER] | None = None
    max_tokens: Annotated[int, Field(gt=0), _NUMBER] | None = None
    max_cost: Annotated[float, Field(ge=0), _NUMBER] | None = None
