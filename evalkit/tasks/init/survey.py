"""Finds the agent, the files of cases and the backends in a project's folder."""

import ast
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import read_data
from evalkit._util.phrases import listed
from evalkit.core.case import SPLITS, Case
from evalkit.evalsets import read_cases
from evalkit.reports.console import shortest
from evalkit.store.folder import MANIFEST, RESULTS

MAX_DEPTH = 4
MAX_FILES = 200
MAX_BYTES = 16 * 2**20

_ADKS = (".evalset.json", ".test.json")
_EVALSETS = (*_ADKS, "-dataset.json")
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".parquet")
_DATA = (".yaml", ".yml", ".json")
_AGENT_FILES = ("agent.py", "root_agent.yaml")
_NOT_THE_TEAMS = ("node_modules", "site-packages", "__pycache__", "mlruns", "build", "dist")
_ABOUT_CASES = re.compile(r"(?<![a-z])(eval|tests?\b|test_|cases|gold|exam(?!ple))", re.IGNORECASE)
_FOR_EXAMS = re.compile(r"(^|/)evals?/", re.IGNORECASE)


@dataclass(frozen=True)
class CaseFile:
    path: Path
    cases: list[Case]


@dataclass(frozen=True)
class FoundBackend:
    path: Path
    name: str
    is_for_exams: bool
    """By its path. Another may be the agent's real one, whose methods must not run unasked."""

    @property
    def spec(self) -> str:
        return f"{self.path}:{self.name}"


@dataclass
class Survey:
    files: list[CaseFile] = field(default_factory=list)
    """The likeliest exam first."""
    problems: list[str] = field(default_factory=list)
    """Why files that seem meant as cases could not be read."""


def find_agent(root: Path, runs_dir: Path) -> Path:
    """The folder of the only agent there is. Its sub-agents' folders do not count."""
    found: list[Path] = []
    for folder, names in _walk(root, runs_dir):
        if set(names) & set(_AGENT_FILES) and not any(map(folder.is_relative_to, found)):
            found.append(folder)
    if len(found) != 1:
        names = [str(shortest(each)) for each in found]
        seen = f"several: {listed(names, 10)}" if found else f"none in {root}"
        raise BadInput(f"task=init needs an agent, and found {seen}. Set agent.path to its folder.")
    return found[0]


def find_cases(root: Path, agent: Path | None, runs_dir: Path) -> Survey:
    """Reads what may hold cases, in the project's folder and in the agent's."""
    survey = Survey()
    candidates = set(_list_files(root, agent, runs_dir, _may_hold_cases))
    paths = sorted(candidates, key=lambda path: _rank(path, root, agent))
    if len(paths) > MAX_FILES:
        survey.problems.append(f"Only {MAX_FILES} of {len(paths):,} data files were looked at.")
    for path in paths[:MAX_FILES]:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise BadInput(f"{path} is over {MAX_BYTES // 2**20} MB, and was not looked at.")
            with terminal.silenced():  # a warning about a file matters once it is the exam
                survey.files.append(CaseFile(path, read_cases(path)))
        except BadInput as error:
            if _seems_meant(path, root) or "expected a 'prompt'" not in str(error):
                survey.problems.append(str(error))
    return survey


def find_backends(root: Path, agent: Path | None, runs_dir: Path) -> list[FoundBackend]:
    """The classes with a `snapshot` method, in files named for a backend. Nothing is imported."""
    found = []
    for path in sorted(set(_list_files(root, agent, runs_dir, _may_hold_backend))):
        with suppress(OSError, SyntaxError, ValueError):
            found += [
                FoundBackend(path, each.name, bool(_FOR_EXAMS.search(_inside(path, root))))
                for each in ast.parse(path.read_bytes()).body
                if isinstance(each, ast.ClassDef)
                and any(getattr(member, "name", "") == "snapshot" for member in each.body)
            ]
    return found


def choose_sources(files: Sequence[CaseFile]) -> tuple[dict[str, Path], list[CaseFile]]:
    """The keys of `world` that name the likeliest exam, and the files that it is made of."""
    if splits := _find_splits(files):
        return {split: each.path for split, each in splits.items()}, list(splits.values())
    first = files[0]
    folder = first.path.parent
    if first.path.name.lower().endswith(_ADKS):
        # A folder stands for all of ADK's evalsets in it, so it serves only if each could be read.
        inside = {path for ending in _ADKS for path in folder.rglob(f"*{ending}")}
        if len(inside) > 1 and inside <= {each.path for each in files}:
            return {"path": folder}, [each for each in files if each.path in inside]
    return {"path": first.path}, [first]


def _find_splits(files: Sequence[CaseFile]) -> dict[str, CaseFile]:
    """Files named for all three splits, beside the likeliest. Pooled, `test` would be unsealed."""
    beside = [each for each in files if each.path.parent == files[0].path.parent]
    found: dict[str, CaseFile] = {}
    for split in SPLITS:
        words = {split, f"{split}ing", *(["validation", "dev"] if split == "val" else [])}
        named = [each for each in beside if words & set(_words_in(each.path))]
        if len(named) != 1:
            return {}
        found[split] = named[0]
    return found


def _words_in(path: Path) -> list[str]:
    return re.findall("[a-z]+", path.name.lower().partition(".")[0])


def _list_files(
    root: Path, agent: Path | None, runs_dir: Path, is_wanted: Callable[[Path], bool]
) -> Iterator[Path]:
    for start in filter(None, (root, agent)):
        others: list[Path] = []
        for folder, names in _walk(start, runs_dir):
            related = agent and (folder.is_relative_to(agent) or agent.is_relative_to(folder))
            if folder != start and not related and set(names) & set(_AGENT_FILES):
                others.append(folder)
            if not any(map(folder.is_relative_to, others)):  # another agent's cases
                paths = (folder / name for name in names if is_wanted(folder / name))
                yield from filter(Path.is_file, paths)


def _may_hold_backend(path: Path) -> bool:
    return path.suffix == ".py" and "backend" in path.stem.lower()


def _may_hold_cases(path: Path) -> bool:
    name = path.name.lower()
    if name.startswith((".", "~$")):  # the second is Excel's lock on an open workbook
        return False
    if name.endswith(_EVALSETS + _TABLES):
        return True
    # Most such files are config, so both the name and the shape must suggest cases.
    if name.endswith(_DATA) and _ABOUT_CASES.search(f"{path.parent.name}/{name}"):
        with suppress(BadInput, OSError):
            data = read_data(path, "the cases") if path.stat().st_size <= MAX_BYTES else None
            return isinstance(data, list) or (isinstance(data, dict) and "eval_cases" in data)
    return False


def _walk(root: Path, runs_dir: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder of the team's own, with the names of its files, the upper ones first."""
    for text, folders, names in os.walk(root):
        folder = Path(text)
        if folder == runs_dir.resolve() or "pyvenv.cfg" in names or {MANIFEST, RESULTS} <= {*names}:
            folders.clear()
            continue
        deeper = len(folder.relative_to(root).parts) < MAX_DEPTH
        folders[:] = sorted(
            name for name in folders if deeper and name[0] != "." and name not in _NOT_THE_TEAMS
        )
        yield folder, sorted(names)


def _seems_meant(path: Path, root: Path) -> bool:
    return path.name.lower().endswith(_EVALSETS) or bool(_ABOUT_CASES.search(_inside(path, root)))


def _inside(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name


def _rank(path: Path, root: Path, agent: Path | None) -> tuple[object, ...]:
    """An agent's own data, such as a table of questions and answers, can look like cases too."""
    named_for_agent = bool(agent and agent.name.lower() in path.name.lower())
    inside_agent = bool(agent and path.is_relative_to(agent))
    return not _seems_meant(path, root), not named_for_agent, not inside_agent, path
