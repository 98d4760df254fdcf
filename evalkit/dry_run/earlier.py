"""The earlier runs that an estimate can rest on."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit.core.verdict import Attempt
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.locate import stored_runs
from evalkit.store.records import Exam, Manifest

MOST_RUNS = 5


def find_earlier(runs_dir: Path, planned: Manifest) -> list[History]:
    """The latest runs of this agent in this world, those with the same models first."""
    alike = []
    for folder in stored_runs(runs_dir):
        with suppress(BadInput, OSError):  # another run's damaged folder tells nothing
            if _describe(folder.manifest) == _describe(planned):
                alike.append(folder)
    wanted = list_agent_models(planned)
    alike.sort(key=lambda each: (list_agent_models(each.manifest) == wanted, each.manifest.created))
    found: list[History] = []
    while alike and len(found) < MOST_RUNS:
        found += _read_answered(alike.pop())
    return found


def list_agent_models(manifest: Manifest) -> set[str]:
    return {each.name for each in manifest.models if each.role == "agent"}


def list_attempts(history: History) -> Iterator[tuple[Exam, Attempt]]:
    """Those that ran to their end."""
    for exam in history.exams.values():
        yield from ((exam, each) for each in history.attempts(exam) if not each.transcript.error)


def _describe(manifest: Manifest) -> list[object]:
    world = manifest.config.get("world", {}).get("kind")
    return [manifest.agent, world, manifest.simulated]


def _read_answered(folder: RunFolder) -> list[History]:
    with suppress(BadInput, OSError):
        history = folder.history()
        return [history] if any(list_attempts(history)) else []
    return []
