"""Works out an agent's version. Resume, tool recordings, the workbench and install all ask here."""

import ast
import hashlib
import inspect
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any, TypeGuard

from evalkit._util import python_source
from evalkit._util.digest import digest
from evalkit._util.redaction import redact
from evalkit._util.values import to_plain
from evalkit.adk.agents import tree
from evalkit.adk.agents.data_files import is_database
from evalkit.adk.agents.inventory import list_tools
from evalkit.adk.agents.own_files import list_code, list_own_files, list_reached_files
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.core.stubs import Stubs, write_stubs
from evalkit.core.text_ids import TextId
from evalkit.parts.functions import make_importable
from evalkit.store.agent_version import AgentVersion, OwnFile

_EXAM_CALLS = {"evalkit.evaluate", "evalkit.evaluate_async", "pytest.mark.evalkit"}
_PATH_IMPORT = b"from pathlib import Path"
_LAYOUT = re.compile(rb"(?m)^\s*\n|(?<=[(,])\s+|,?\s*(?=\))")
"""Blank lines, and what a formatter changes in a call that has grown longer."""

_MOST_READ = 32 * 2**20
"""Of a larger file, its size counts and this many bytes, from places all over it."""
_BLOCK = 2**16

_imported: dict[Path, tuple[object, bytes]] = {}
"""For each source file, the spec of its module, and what it held when that was first seen."""


def read_version(
    agent: AgentUnderTest, stubs: Stubs, exam_paths: list[Path], backend: str | None
) -> AgentVersion:
    """Starts no toolset and calls no model. It is right only just after the agent was loaded."""
    models: dict[str, str] = {}
    generation: dict[str, str] = {}
    for name, each in agent.agents.items():
        model = tree.own_model(each)
        models[name] = model if isinstance(model, str) else model.model
        if config := each.generate_content_config:
            asked = config.model_dump(exclude_none=True, exclude={"http_options", "labels"})
            generation |= {name: digest(to_plain(asked))} if asked else {}
    paths = list_own_files(agent, exam_paths)
    sources = {path: _read(path) for path in paths.values()}
    outdated = _find_outdated(sources)
    files, texts, on_disk = _digest_loose_functions(agent), digest_instructions(agent), {}
    for name, path in paths.items():
        source = sources[path] + outdated.get(path, b"")
        files[name] = _digest_bytes(source)
        on_disk[name] = OwnFile(path=path, code=_digest_code(path, source, models.values(), texts))
    return AgentVersion(
        agent=agent.root_name,
        files=files,
        texts=texts,
        models=models,
        generation=generation,
        tools=_digest_declarations(agent),
        stubs={name: digest(each) for name, each in write_stubs(stubs).items()},
        backend=digest_backend(backend, exam_paths) if backend else {},
        on_disk=on_disk,
    )


def digest_files(paths: dict[str, Path]) -> dict[str, str]:
    """As this process runs them, for code other than the agent's."""
    sources = {path: _read(path) for path in paths.values()}
    outdated = _find_outdated(sources)
    return {name: _digest_bytes(sources[p] + outdated.get(p, b"")) for name, p in paths.items()}


def digest_file(path: Path) -> str:
    return _digest_bytes(_read(path))


def list_edited_files(version: AgentVersion, *, only_code: bool) -> list[str]:
    """For an agent that cannot be loaded. `only_code` passes over how it gets its instructions."""

    def is_edited(name: str, file: OwnFile) -> bool:
        source = _read(file.path)
        if only_code:
            return (
                _digest_code(file.path, source, version.models.values(), version.texts) != file.code
            )
        return _digest_bytes(source) != version.files[name]

    return [name for name, file in version.on_disk.items() if is_edited(name, file)]


def digest_instructions(agent: AgentUnderTest) -> dict[str, str]:
    own = agent.list_texts() | {name: each.instruction for name, each in agent.agents.items()}
    return {name: digest_instruction(each) for name, each in own.items()}


def digest_instruction(instruction: object) -> str:
    """A function is known by its source. A text is masked first, as a stored one has been."""
    if isinstance(instruction, str):
        return digest(redact(instruction).strip())
    try:
        return digest(inspect.getsource(instruction))  # type: ignore[arg-type]
    except (OSError, TypeError):  # such as a `partial`, or an object that can be called
        return digest(type(instruction).__qualname__)


def digest_backend(spec: str, exam_paths: list[Path]) -> dict[str, str]:
    return digest_files(list_backend_files(spec, exam_paths)) | {"class": spec.rpartition(":")[2]}


def list_backend_files(spec: str, exam_paths: list[Path]) -> dict[str, Path]:
    source = spec.rpartition(":")[0]
    make_importable(Path.cwd())
    named = ([Path(source)], []) if source.endswith(".py") else ([], [source])
    paths = list_reached_files(*named, exam_paths)
    # A database is no part of an agent's version, but a backend starts from a copy of its own.
    data = list_reached_files(*named, exam_paths, data=True)
    return paths | {key: path for key, path in data.items() if is_database(path)}


def _read(path: Path) -> bytes:
    """With the line ends that any checkout has, and without a script's own calls of an exam."""
    try:
        source = _read_or_sample(path).removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    except OSError:
        return b"\0"
    if path.suffix != ".py" and len(source) > 2**20:
        return hashlib.sha256(source).digest()  # so that data is not held in memory
    if path.suffix != ".py" or b"evalkit" not in source:
        return source
    calls = (each for each in ast.walk(python_source.parse(source)) if isinstance(each, ast.Call))
    names = _EXAM_CALLS | _list_imported_calls(python_source.parse(source))
    return python_source.cut(source, [each for each in calls if ast.unparse(each.func) in names])


def _read_or_sample(path: Path) -> bytes:
    if (size := path.stat().st_size) <= _MOST_READ:
        return path.read_bytes()
    sample, gaps = hashlib.sha256(str(size).encode()), _MOST_READ // _BLOCK - 1
    with path.open("rb") as file:
        for n in range(gaps + 1):
            file.seek((size - _BLOCK) * n // gaps)
            sample.update(file.read(_BLOCK))
    return sample.digest()


def _list_imported_calls(code: ast.Module) -> set[str]:
    imports = (each for each in code.body if isinstance(each, ast.ImportFrom))
    names = (name for each in imports if each.module == "evalkit" for name in each.names)
    return {each.asname or each.name for each in names if f"evalkit.{each.name}" in _EXAM_CALLS}


def _find_outdated(sources: dict[Path, bytes]) -> dict[Path, bytes]:
    """What a long-lived process still runs of the files that were edited after it imported them.

    Its results must not pass for those of the code on disk.
    """
    names = {str(path): path for path in sources if path.suffix == ".py"}
    outdated = {}
    for module in list(sys.modules.values()) if names else ():
        held = getattr(module, "__dict__", {})
        if (path := names.get(held.get("__file__", ""))) and (spec := held.get("__spec__")):
            if path not in _imported or _imported[path][0] is not spec:
                _imported[path] = (spec, sources[path])
            if _imported[path][1] != sources[path]:
                outdated[path] = _imported[path][1]
    return outdated


def _digest_loose_functions(agent: AgentUnderTest) -> dict[str, str]:
    """Those that have no file, as in a notebook."""
    return {
        f"the function {each.__qualname__}": digest_instruction(each)
        for each in list_code(agent)
        if isinstance(each, FunctionType) and "__file__" not in each.__globals__
    }


def _digest_code(path: Path, source: bytes, models: Collection[str], texts: Collection[str]) -> str:
    """The same once the file loads an installed text, or names the model that the gate passed."""
    if path.suffix == ".py":
        agents = {TextId.parse(name).agent for name in texts}
        if any(word in source for word in (b"instruction", b"description", b"__doc__")):
            source = python_source.cut(source, _find_texts(python_source.parse(source), agents))
        source = _LAYOUT.sub(b"", source.replace(_PATH_IMPORT, b""))
    for name in sorted(models, key=len, reverse=True):
        source = source.replace(name.encode(), b"")
    return _digest_bytes(source)


def _find_texts(node: ast.AST, agents: Collection[str]) -> Iterator[ast.expr | ast.stmt]:
    """Not inside functions, whose agents may be made during an attempt and so are in no version."""
    match node:
        case ast.keyword(arg="instruction" | "static_instruction", value=value):
            yield value
        case ast.Assign(targets=[ast.Attribute(attr="__doc__")]):
            yield node
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                if _describes_agent(child, node, agents):
                    yield child.value
                else:
                    yield from _find_texts(child, agents)


def _describes_agent(
    node: ast.AST, call: ast.AST, agents: Collection[str]
) -> TypeGuard[ast.keyword]:
    """A schema's field has a `description` too, which no text stands for."""
    if not (isinstance(node, ast.keyword) and node.arg == "description"):
        return False
    names = (each.value for each in getattr(call, "keywords", ()) if each.arg == "name")
    return any(isinstance(name, ast.Constant) and name.value in agents for name in names)


def _digest_bytes(source: bytes) -> str:
    return digest(source.decode("latin-1"))


def _digest_declarations(agent: AgentUnderTest) -> dict[str, str]:
    """Their parameters. The descriptions are among the texts."""
    found: dict[str, list[Any]] = {}
    for each in list_tools(agent.app).tools:
        with suppress(Exception):  # a tool that ADK cannot declare fails in the attempts
            declared = each.declaration
            schema = declared.get("parameters_json_schema") or declared.get("parameters")
            found.setdefault(each.name, []).append([each.agent, _in_order(schema)])
    return {name: digest(each) for name, each in found.items()}


def _in_order(schema: Any) -> Any:
    """A list of choices that was made from a set has another order in each process."""
    if isinstance(schema, dict):
        return {key: _in_order(value) for key, value in schema.items()}
    return sorted(map(_in_order, schema), key=digest) if isinstance(schema, list) else schema
