"""Works out the judges' version, and what an edit to their files means for stored verdicts."""

import sys
from collections import defaultdict
from pathlib import Path

from evalkit._util.digest import digest
from evalkit._util.options import absolute, is_file
from evalkit._util.values import walk
from evalkit.adk.agents.data_files import is_state
from evalkit.adk.agents.own_files import list_reached_files
from evalkit.adk.agents.version import digest_file, digest_files, digest_instruction
from evalkit.core.verdict import Attempt
from evalkit.parts.judge import Judge
from evalkit.runner.judging import JudgeSet
from evalkit.stats.figures import has_error
from evalkit.store.history import History
from evalkit.store.records import JudgeVersion


def read_judge_version(judge_set: JudgeSet, avoid: list[Path]) -> JudgeVersion:
    """It is right only just after the judges were built."""
    version = JudgeVersion()
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for judge in (*judge_set.judges, *judge_set.audit):
        files, modules, loose = _list_sources(judge)
        paths, own = list_reached_files(files, modules, avoid), found[judge.label]
        digests = digest_files(paths)
        version.on_disk |= {paths[name]: each for name, each in digests.items()}
        for name, each in (digests | loose).items():
            own[name].append(each)  # a judge's delegates may share a label
    for label, own in found.items():
        version.files[label] = {name: digest(each) for name, each in own.items()}
    return version


def is_current(version: JudgeVersion) -> bool:
    """For a process that has built no judge: whether the files are as they were."""
    return all(digest_file(path) == then for path, then in version.on_disk.items())


def list_binding_edits(history: History, now: JudgeVersion, judge_set: JudgeSet) -> list[str]:
    """The edited files on which a verdict rests that a resume would keep.

    An attempt with an error is judged again by every judge, so one that has only crashed so far
    may be mended.
    """
    if (then := history.judge_version) is None:
        return []
    edited = [label for label in then.files | now.files if then.list_changes(now, [label])]
    attempts = (each for exam in history.exams.values() for each in history.stream(exam))
    kept = (each for each in attempts if not has_error(each)) if edited else ()
    bound = {label for each in kept for label in edited if _depends_on(each, label, judge_set)}
    return then.list_changes(now, bound)


def _depends_on(attempt: Attempt, label: str, judge_set: JudgeSet) -> bool:
    """Whether this judge has graded it, or would now."""
    case, verdict = attempt.case, attempt.every_verdict.get(label)
    judges = [each for each in (*judge_set.judges, *judge_set.audit) if each.label == label]
    if attempt.transcript.fault and not any(each.guarded for each in judges):
        return False  # it failed before any judge was asked
    is_due = any(each.is_chosen_for(case) and not each.skips(case) for each in judges)
    return is_due or bool(verdict and verdict.status != "skipped")


def _list_sources(judge: Judge) -> tuple[list[Path], list[str], dict[str, str]]:
    """Its files, its modules, and digests of its functions that have no file, as in a notebook."""
    code: list[object] = [*type(judge).__mro__, judge.measure and judge.measure.grade]
    modules = [getattr(each, "__module__", None) or "" for each in code]
    files, loose = [], {}
    named = walk([dict(judge.options), list(judge.sources)])
    for value in (each for each in named if isinstance(each, str | Path)):
        text = str(value)
        source, _, name = text.rpartition(":" if ":" in text else ".")
        held = getattr(sys.modules.get(source), "__dict__", {})
        if isinstance(value, Path) or (Path(text).is_absolute() and is_file(text)):
            files += [] if is_state(Path(text)) else [Path(text)]
        elif source.endswith(".py") and is_file(source):
            files.append(absolute(source))
        elif (first := name.partition(".")[0]) in held:
            modules.append(source)
            if "__file__" not in held and "__path__" not in held:
                loose[f"the function {name}"] = digest_instruction(held[first])
    return files, modules, loose
