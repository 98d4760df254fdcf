"""How often a test split has been consulted, counted from the run folders.

Each run writes only in its own folder, so processes share no counter and a resume counts once.
"""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from evalkit._util.errors import BadInput
from evalkit._util.redaction import redact_model
from evalkit.core.case import Case
from evalkit.store.folder import RunFolder
from evalkit.store.locate import stored_runs
from evalkit.store.records import FORMAT
from evalkit.store.upgrade import hash_as_typed, keep_main_columns

CONSULTED = "consulted.json"

OVERUSED = 5
"""Consultations. Of this many tries with no true gain, one ships by luck up to 23% of the time."""


class Consultation(BaseModel):
    format: int = FORMAT
    questions: list[str]
    """Hashes of what the cases ask, so that adding or renaming a case resets no count."""


def consult(folder: RunFolder, runs_dir: Path, cases: Sequence[Case]) -> int:
    """Records this run, and counts it with the others that have seen most of these cases."""
    seen = Consultation(questions=sorted({case.question for case in cases}))
    folder.write(CONSULTED, seen.model_dump_json() + "\n")
    return count_others(folder, runs_dir, cases) + 1


def has_consulted(folder: RunFolder) -> bool:
    return (folder.path / CONSULTED).exists()


def count_others(folder: RunFolder, runs_dir: Path, cases: Sequence[Case]) -> int:
    questions = {case.question: _list_hashes(case) for case in cases}
    own = folder.manifest
    run_ids = set()
    for other in stored_runs(runs_dir):
        try:
            manifest, seen = other.manifest, _seen(other)
        except (BadInput, OSError, ValidationError):
            continue  # another run's damaged folder is no reason to stop this one
        shared = sum(not seen.isdisjoint(forms) for forms in questions.values())
        # What the simulator made of the cases gives nothing away about a real model.
        if 2 * shared > len(questions) and manifest.simulated == own.simulated:
            run_ids.add(manifest.id)
    return len(run_ids - {own.id})


def _list_hashes(case: Case) -> set[str]:
    """Stored cases are masked, and an earlier release's gate kept a hash of its own."""
    earlier = map(hash_as_typed, (case, keep_main_columns(case)))
    return {case.question, redact_model(case).question, *earlier}


def _seen(folder: RunFolder) -> set[str]:
    if (path := folder.path / CONSULTED).exists():
        return set(Consultation.model_validate_json(path.read_bytes()).questions)
    if folder.manifest.task == "run" and folder.manifest.config.get("split") == "test":
        history = folder.history()
        return {attempt.case.question for attempt in history.attempts(history.main)}
    return set()
