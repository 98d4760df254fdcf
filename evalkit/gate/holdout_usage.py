"""How often a test split has been used, counted from the run folders.

Each run writes only in its own folder, so processes share no counter and a resume counts once.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from evalkit._util.errors import BadInput, Halt
from evalkit._util.redaction import redact_model
from evalkit.core.case import Case
from evalkit.store.folder import CONSULTED, RunFolder
from evalkit.store.locate import stored_runs
from evalkit.store.records import FORMAT
from evalkit.store.result import RunResult
from evalkit.store.upgrade import list_case_hashes

OVERUSED = 5
"""Consultations. Of this many tries with no true gain, one ships by luck up to 23% of the time."""


class Consultation(BaseModel):
    format: int = FORMAT
    questions: list[str]
    """Hashes of what the cases ask, so that adding or renaming a case resets no count."""


class Uses(NamedTuple):
    looks: int
    """Gates that began on most of the split. Each is a chance to ship by luck."""
    shown: int
    """Other runs that show how any of its cases went."""


def consult(folder: RunFolder, runs_dir: Path, cases: Sequence[Case]) -> Uses:
    """Records this run's look, and counts it with the others."""
    seen = Consultation(questions=sorted({case.question for case in cases}))
    folder.write(CONSULTED, seen.model_dump_json() + "\n")
    others = count_others(folder, runs_dir, cases)
    return others._replace(looks=others.looks + 1)


def count_others(folder: RunFolder, runs_dir: Path, cases: Sequence[Case]) -> Uses:
    questions = {case.question: _list_hashes(case) for case in cases}
    own = folder.manifest
    looks, shown = set(), set()
    for other in stored_runs(runs_dir):
        try:
            # What the simulator made of the cases gives nothing away about a real model.
            if other.manifest.id == own.id or other.manifest.simulated != own.simulated:
                continue
            seen = _list_seen(other)
        except (BadInput, Halt, OSError, ValidationError):
            continue  # another run's damaged folder is no reason to stop this one
        shared = sum(not seen.isdisjoint(forms) for forms in questions.values())
        if other.has_consulted_test() and 2 * shared > len(questions):
            looks.add(other.manifest.id)
        elif shared:
            shown.add(other.manifest.id)
    return Uses(len(looks), len(shown))


def _list_hashes(case: Case) -> set[str]:
    """Stored cases are masked."""
    return {case.question, redact_model(case).question, *list_case_hashes(case)}


def _list_seen(folder: RunFolder) -> set[str]:
    if (path := folder.path / CONSULTED).exists():
        return set(Consultation.model_validate_json(path.read_bytes()).questions)
    if result := RunResult.read(folder):
        return set(result.questions)
    history = folder.history()
    return set(history.totals(history.main).questions.values())
