"""The "evalkit" key of a case, which holds what ADK's format has no key for."""

from pathlib import Path
from typing import Any, get_args

from evalkit._util.errors import BadInput, suggest
from evalkit._util.options import validated
from evalkit._util.yaml_loader import as_data
from evalkit.core.assertions import Assertions
from evalkit.core.case import Case, ExpectedCall, Match
from evalkit.core.probe import Probe
from evalkit.core.stubs import Artifact, Confirm, Stubs, read_stubs, write_stubs
from evalkit.evalsets.cells import to_changes
from evalkit.evalsets.record import Record, Shape

OURS = Shape(
    (
        *("calls", "changes", "match", "forbidden", "facts"),
        *("tags", "critical", "assert"),
        *("tools", "confirm", "artifacts", "probe"),
    ),
    mistakes={"assertions": "assert", "stubs": "tools", "category": "tags"}
    | dict.fromkeys(("expected_calls", "tool_uses", "actions"), "calls"),
)
CALL = Shape(("name", "args"), unused=("id",), mistakes={"tool_name": "name", "tool_input": "args"})
ASSERT = Shape(tuple(Assertions.model_fields))


def read_extension(case: Record) -> dict[str, Any]:
    """The fields of `Case` that the key sets."""
    ours = case.child("evalkit", OURS)
    return {
        "calls": list(map(_read_call, ours.children("calls", CALL))) if "calls" in ours else None,
        "changes": _read_changes(ours),
        "match": _read_choice(ours, "match", get_args(Match)),
        "forbidden": _read_forbidden(ours),
        "facts": ours.data("facts"),
        "tags": _read_tags(ours),
        "critical": bool(ours.get("critical", bool)),
        "assertions": _read_assertions(ours),
        "tools": _read_tools(ours),
        "confirm": _read_choice(ours, "confirm", get_args(Confirm)),
        "artifacts": _read_artifacts(ours),
        "probe": _read_probe(ours),
    }


def write_extension(case: Case, facts: dict[str, Any]) -> dict[str, Any]:
    """`facts` are those of the case's that ADK has no key for."""
    # These say something even when empty. An empty `forbidden` overrules the world's.
    stated = {
        "calls": None if case.calls is None else list(map(write_call, case.calls)),
        "changes": case.changes,
        "match": case.match,
        "forbidden": case.forbidden,
    }
    written = {
        "facts": facts,
        "tags": case.tags,
        "critical": case.critical,
        "assert": case.assertions and case.assertions.model_dump(exclude_defaults=True),
        "tools": write_stubs(case.tools),
        "confirm": case.confirm,
        "artifacts": {name: artifact.path for name, artifact in case.artifacts.items()},
        "probe": case.probe and case.probe.model_dump(exclude_defaults=True),
    }
    kept = {key: value for key, value in stated.items() if value is not None}
    return kept | {key: value for key, value in written.items() if value}


def _read_call(call: Record) -> ExpectedCall:
    return ExpectedCall(name=call.name("name"), args=call.data("args"), any_args="args" not in call)


def write_call(call: ExpectedCall) -> dict[str, Any]:
    return {"name": call.name} if call.any_args else call.model_dump()


def _read_changes(ours: Record) -> dict[str, Any] | None:
    if "changes" not in ours:
        return None
    written = ours.data("changes")
    try:
        return to_changes(written)
    except BadInput as problem:
        raise ours.error(str(problem), "changes") from None


def _read_choice(ours: Record, key: str, choices: tuple[str, ...]) -> str | None:
    choice = ours.get(key, str)
    if choice is not None and choice not in choices:
        raise ours.error(f"unknown {key} {choice!r}. {suggest(choice, choices)}", key)
    return choice


def _read_forbidden(ours: Record) -> list[str] | None:
    tools = ours.get("forbidden", list)
    if tools and not all(isinstance(tool, str) for tool in tools):
        raise ours.error("expected a list of tool names.", "forbidden")
    return tools


def _read_tags(ours: Record) -> list[str]:
    written = ours.values.get("tags", [])
    tags = written if isinstance(written, list) else [written]
    if not all(type(tag) in (str, int) and str(tag).strip() for tag in tags):
        raise ours.error('expected a list of names, as in ["billing"].', "tags")
    return list(dict.fromkeys(str(tag).strip() for tag in tags))


def _read_assertions(ours: Record) -> Assertions | None:
    written = ours.child("assert", ASSERT)
    schema = {"json_schema": as_data(written.values.get("json_schema"))}
    try:
        assertions = validated(Assertions, written.values | schema)
    except BadInput as problem:
        raise written.error(str(problem)) from None
    return assertions if assertions.model_dump(exclude_defaults=True) else None


def _read_probe(ours: Record) -> Probe | None:
    if "probe" not in ours:
        return None
    written = ours.child("probe", Shape(tuple(Probe.model_fields)))
    try:
        return validated(Probe, written.values)
    except BadInput as problem:
        raise written.error(str(problem)) from None


def _read_tools(ours: Record) -> Stubs:
    try:
        return read_stubs(ours.values.get("tools", {}))
    except BadInput as problem:
        raise ours.error(str(problem), "tools") from None


def _read_artifacts(ours: Record) -> dict[str, Artifact]:
    paths = ours.data("artifacts")
    if not all(isinstance(path, str) for path in paths.values()):
        raise ours.error("expected a file's path under each name.", "artifacts")
    try:
        return {name: Artifact.of(Path(ours.file).parent / path) for name, path in paths.items()}
    except BadInput as problem:
        raise ours.error(str(problem), "artifacts") from None
