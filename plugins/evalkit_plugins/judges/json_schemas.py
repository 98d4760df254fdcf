"""Checks an answer against a JSON Schema, and a schema for the slips that let anything through.

jsonschema is imported late, since few cases have a schema.
"""

import json
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from evalkit.grading import Assertions
from evalkit.plugin import suggest, validated

# Keywords that only describe, or that another keyword reads.
_PASSIVE = {
    "$anchor", "$comment", "$defs", "$dynamicAnchor", "$id", "$recursiveAnchor", "$schema",
    "$vocabulary", "contentEncoding", "contentMediaType", "contentSchema", "default",
    "definitions", "deprecated", "description", "discriminator", "else", "example", "examples",
    "exclusiveMaximum", "exclusiveMinimum", "maxContains", "minContains", "propertyOrdering",
    "readOnly", "then", "title", "writeOnly",
}  # fmt: skip
_OPENAPI_FORMATS = {"binary", "byte", "double", "enum", "float", "int32", "int64", "password"}
"""These say how to store a value, and rule none out."""


def find_problem(schema: dict[str, Any]) -> str | None:
    """What JSON Schema would pass over in silence, with the mend."""
    from jsonschema import Draft202012Validator, validators

    meant = _as_meant(schema)
    validated(Assertions, {"json_schema": meant})  # a wrapper hid it from the reader of cases
    keywords = {*validators.validator_for(meant).VALIDATORS, *_PASSIVE}
    formats = Draft202012Validator.FORMAT_CHECKER.checkers
    for part in _list_parts(meant):
        for key in part:
            if key not in keywords and not key.startswith("x-"):
                near = suggest(key, sorted(keywords)).partition("Choose from")[0]
                mend = near or "A field goes under 'properties', and a note's name starts with x-."
                return f"has the key {key!r}, which JSON Schema would ignore. {mend}".rstrip()
        if "format" in part and part["format"] not in {*formats, *_OPENAPI_FORMATS}:
            return (
                f"has the format {part['format']!r}, which cannot be checked. "
                f"Use 'pattern', or one of: {', '.join(sorted(formats))}."
            )
    return None


def find_fault(answer: str, schema: dict[str, Any]) -> str | None:
    """Why the answer is not JSON that fits the schema."""
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is no JSON value")

    try:
        data = json.loads(answer, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        return f"Not JSON ({'it is in a Markdown fence' if answer.startswith('```') else error})"
    meant = _as_meant(schema)
    draft = validators.validator_for(meant)
    kind = validators.extend(draft, {"multipleOf": _check_multiple})  # type: ignore[no-untyped-call]
    # With a registry of its own, jsonschema fetches no `$ref` from the network.
    validator = kind(meant, registry=Registry(), format_checker=Draft202012Validator.FORMAT_CHECKER)
    if problem := exceptions.best_match(validator.iter_errors(data)):
        return f"Does not fit the schema (at {problem.json_path}, {problem.message})"
    return None


def _as_meant(schema: dict[str, Any]) -> dict[str, Any]:
    wrapped = schema.get("schema")  # as in OpenAI's `response_format`
    if isinstance(wrapped, dict) and schema.keys() <= {"name", "description", "schema", "strict"}:
        schema = wrapped
    return _with_types(schema)


def _with_types(schema: dict[str, Any]) -> dict[str, Any]:
    """Without a type, `required` and `items` hold of any value that is a number or a string."""

    def typed(part: object) -> object:
        return _with_types(part) if isinstance(part, dict) else part

    schema = dict(schema)
    for key in ("properties", "$defs", "definitions"):
        if isinstance(schema.get(key), dict):
            schema[key] = {name: typed(part) for name, part in schema[key].items()}
    if "items" in schema:
        schema["items"] = typed(schema["items"])
    if schema.keys() & {"properties", "required"}:
        return {"type": "object"} | schema
    return {"type": "array"} | schema if "items" in schema else schema


def _list_parts(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    from referencing import Resource
    from referencing.jsonschema import DRAFT202012

    waiting = [Resource.from_contents(schema, default_specification=DRAFT202012)]
    while waiting:
        resource = waiting.pop()
        if isinstance(resource.contents, dict):
            yield resource.contents
        waiting += resource.subresources()


def _check_multiple(validator: Any, step: float, value: Any, schema: object) -> Iterator[Any]:
    """In decimal, since 19.99 is no multiple of 0.01 in binary."""
    from jsonschema import ValidationError

    if validator.is_type(value, "number") and (
        abs(value) == float("inf") or Fraction(str(value)) % Fraction(str(step))
    ):
        yield ValidationError(f"{value!r} is not a multiple of {step!r}")
