"""A run as the workbench may show it. Pages get runs only from here, so none can leak a case."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from evalkit._util.digest import digest
from evalkit.core.verdict import Attempt
from evalkit.parts.registry import installed
from evalkit.reports.html.attempt import AttemptView
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.records import AttemptRecord, Exam, Note, Record
from evalkit.store.result import measure_results
from evalkit.store.run_ref import RunRef
from evalkit.store.shared_values import SharedValues
from evalkit.tasks.calibrate.record import Calibration
from evalkit.tasks.probe.record import Probes
from evalkit_plugins.workbench.cases import SealedCases


@dataclass(frozen=True)
class UnsealedRun:
    folder: RunFolder
    history: History
    """Without the sealed cases. The gate's decision, which has only figures and ids, stays."""
    hidden: int
    """The sealed cases of the main exam."""
    made: int
    """Attempts so far, in every exam, sealed or not."""
    planned: int | None
    """All that there will be, where that is known."""

    @property
    def name(self) -> str:
        return self.folder.path.name

    @property
    def attempts(self) -> list[Attempt]:
        return self.history.attempts(self.history.main)

    @property
    def is_gated(self) -> bool:
        """Whether its result is, or will be, on the test split."""
        main = self.history.main
        return is_gated(self.folder) or bool(main and main.split == "test")

    def make_view(self) -> AttemptView | None:
        """What renders its attempts, once it has an exam."""
        config, main = self.history.manifest.config, self.history.main
        return AttemptView(config, main.id, RunRef.read(self.folder)) if main else None


def is_gated(folder: RunFolder) -> bool:
    manifest = folder.manifest
    gates = installed().find_task(manifest.task).gates
    return gates or manifest.is_loop or manifest.config.get("split") == "test"


def read_unsealed(folder: RunFolder, test: SealedCases) -> UnsealedRun:
    return _read(folder.path, measure_results(folder), test)


@lru_cache(maxsize=4)
def _read(path: Path, size: int, test: SealedCases) -> UnsealedRun:
    """`size` is only for the cache. Results are appended, so the same size is the same run."""
    folder = RunFolder(path)
    lines = [line for line, _ in folder.lines(SharedValues())]
    whole, shown = History(folder.manifest), History(folder.manifest)
    for line in lines:
        whole.add(line)
    sealed = _list_sealed(whole, test)
    for line in lines:
        if kept := _leave_out(line, sealed):
            shown.add(kept)
    main, exams = whole.main, whole.exams.values()
    return UnsealedRun(
        folder,
        shown,
        hidden=len(sealed.intersection(main.cases)) if main else 0,
        made=sum(len(whole.attempts(exam)) for exam in exams),
        planned=None
        if folder.manifest.is_loop
        else sum(len(exam.cases) * exam.repeats for exam in exams),
    )


def _list_sealed(history: History, test: SealedCases) -> set[str]:
    manifest = history.manifest
    # To hide a typed question would tell that it is a sealed one.
    if installed().find_task(manifest.task).converses:
        return set()
    found = set(test.ids if manifest.config["world"]["kind"] == test.world else ())
    for exam in history.exams.values():
        if exam.split == "test":
            found.update(exam.cases, exam.skipped)
        found.update(e.case.id for e in history.attempts(exam) if e.case.question in test.questions)
    return found


def _leave_out(line: Record, sealed: set[str]) -> Record | None:
    match line:
        case AttemptRecord() if line.attempt.case.id in sealed:
            return None
        case Exam() if not sealed.isdisjoint([*line.cases, *line.skipped]):
            cases = [name for name in line.cases if name not in sealed]
            skipped = {name: why for name, why in line.skipped.items() if name not in sealed}
            # Under its own fingerprint, its pass rate would be set beside those of whole exams.
            mark = digest([line.fingerprint, cases])
            return line.model_copy(update={"cases": cases, "skipped": skipped, "fingerprint": mark})
        case Note(topic=Calibration.topic):
            calibration = Calibration.model_validate(line.data)
            for judge in calibration.judges.values():
                judge.disagreements = [e for e in judge.disagreements if e.id not in sealed]
            return calibration.to_note(line.key)
        case Note(topic=Probes.topic):
            probes = Probes.model_validate(line.data)
            for found in probes.by_kind.values():
                found.conversations = [e for e in found.conversations if e.id not in sealed]
            return probes.to_note(line.key)
    return line
