"""Pairs two runs' cases, and tests every figure that both have."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from evalkit._util import diffs
from evalkit._util.errors import BadInput, unknown
from evalkit._util.redaction import redact_model
from evalkit.core.case import Case
from evalkit.core.verdict import Attempt
from evalkit.gate.finding import name_change
from evalkit.stats import breakage, figures, paired
from evalkit.stats.summary import case_means, passing
from evalkit.stats.usage_change import compare_usage
from evalkit.store.earlier import EarlierRun
from evalkit.store.records import Manifest
from evalkit.store.run_ref import RunRef
from evalkit.store.upgrade import list_readings
from evalkit.tasks.compare import wording
from evalkit.tasks.compare.changes import config_differences, list_agent_changes
from evalkit.tasks.compare.record import Comparison, RunFacts, Unpaired


def compare(
    baseline: EarlierRun,
    run: EarlierRun,
    *,
    guarded: Collection[str],
    only: list[str] | None,
    margin: float | None,
    seed: int,
) -> Comparison:
    """`only` names the cases to compare.

    `guarded` names the counts that must not rise, for a run that has no record of its own.
    """
    known_before = baseline.attempts
    if only is not None:
        known = dict.fromkeys([*baseline.exam.cases, *run.exam.cases])
        for name in only:
            if name not in known:
                raise unknown("case", name, known)
        baseline, run = _narrowed(baseline, only), _narrowed(run, only)
    old, new = ({each.case.id: each.case for each in side.attempts} for side in (baseline, run))
    same = {
        name
        for name in old.keys() & new.keys()
        if _hash_for(run, old[name]) & _hash_for(baseline, new[name])
    }
    before, after = ([a for a in side.attempts if a.case.id in same] for side in (baseline, run))
    graded = case_means(before, passing).keys() & case_means(after, passing).keys()
    changed = [name for name in old if name in new and name not in same]
    if not graded:
        why = f" ({len(changed)} share an id but differ in content)" if changed else ""
        raise BadInput(
            f"No case was graded in both runs{why}, so nothing can be paired. Compare runs of the "
            "same world and split, and resume any that ended in errors."
        )
    attempts = [*after, *before]
    metrics = figures.list_metrics(attempts, _find_guarded((baseline, run), attempts, guarded))
    rows = paired.compare_exams(before, after, metrics, seed)
    worse = any(row.is_regression(0 if row.kind == "count" else margin or 0) for row in rows)
    worse |= any(row.is_new_harm for row in rows)
    critical = breakage.find_broken_critical(before, after)
    crashes = breakage.find_new_crashes(known_before, after)
    broken = rows[0].change.fell
    in_old, in_new = set(baseline.exam.cases), set(run.exam.cases)
    judge_changes = _list_judge_changes(baseline, run, attempts)
    currencies = [each.history.total_usage.currency for each in (baseline, run)]
    same_judges = _have_same_judges(baseline.folder.manifest, run.folder.manifest)
    found = Comparison(
        baseline=_facts(baseline),
        run=_facts(run),
        regression=bool(worse or critical or crashes),
        broken_critical=critical,
        new_crashes=crashes,
        margin=margin,
        no_worse=paired.is_no_worse(rows[0].change, margin) if margin else None,
        rows=rows,
        audit=list(dict.fromkeys(label for each in after for label in each.audit)),
        usage=compare_usage(before, after, currencies),
        fixed=rows[0].change.rose,
        broken=broken,
        reasons=_reasons(after, set(broken)),
        unpaired=Unpaired(
            only_in_baseline=[name for name in baseline.exam.cases if name not in in_new],
            only_in_run=[name for name in run.exam.cases if name not in in_old],
            changed=changed,
            ungraded=sorted((in_old & in_new) - graded - set(changed)),
        ),
        same_judges=same_judges and not judge_changes,
        judge_changes=judge_changes,
        agent_changes=list_agent_changes(baseline.folder.manifest, run.folder.manifest),
        instruction_diff=diffs.unified(
            baseline.exam.instructions, run.exam.instructions, ("baseline/{}", "run/{}")
        ),
        config=config_differences(baseline.folder.manifest, run.folder.manifest),
        mlflow_url=_mlflow_url(baseline, run),
    )
    texts = baseline.exam.instructions, run.exam.instructions
    subject = name_change(run.folder.manifest, *texts, _list_other_changes(found))
    found.finding, found.headline = wording.state(found, subject)
    return found


def _list_other_changes(found: Comparison) -> list[str]:
    """Besides the instructions that the two exams were given."""
    keys = {"agent.url": "deployment", "answered_by.agent": "model"}
    named = [f"the {word} ({found.config[k][1]})" for k, word in keys.items() if k in found.config]
    return found.agent_changes or named[:1]


def _hash_for(other: EarlierRun, case: Case) -> set[str]:
    """`Case.grading_key` of each form in which the other run could hold this case."""
    forms = list_readings(other.folder.manifest, case)
    # One run may have masked a secret that the other did not know of.
    return {redact_model(each).grading_key for each in forms}


def _have_same_judges(old: Manifest, new: Manifest) -> bool:
    # The identity leaves defaults out, so it is blind to options that the older run never had.
    identity = old.identity.get("judges")
    same_identity = identity is not None and identity == new.identity.get("judges")
    return same_identity or old.config["judge"] == new.config["judge"]


def _list_judge_changes(
    baseline: EarlierRun, run: EarlierRun, attempts: Sequence[Attempt]
) -> list[str] | None:
    """Of those that decide, and of an audit that both runs had."""
    old, new = baseline.history.judge_version, run.history.judge_version
    if not (old and new):
        return None
    deciding = {label for each in attempts for label in each.verdicts}
    return old.list_changes(new, deciding | (old.files.keys() & new.files.keys()))


def _narrowed(side: EarlierRun, ids: list[str]) -> EarlierRun:
    exam = side.exam.model_copy(update={"cases": [name for name in side.exam.cases if name in ids]})
    return replace(side, exam=exam, attempts=side.history.attempts(exam))


def _find_guarded(
    sides: Sequence[EarlierRun], attempts: Sequence[Attempt], assumed: Collection[str]
) -> figures.Guarded:
    """The counts that either run's judges guarded, among those that occur."""
    records = [side.folder.manifest.guarded for side in sides]
    found = defaultdict(set)
    for each in figures.list_metrics(attempts, {}):
        names = (assumed if own is None else own.get(str(each.judge), ()) for own in records)
        if each.kind == "count" and any(each.name in guards for guards in names):
            found[str(each.judge)].add(each.name)
    return found


def _reasons(attempts: Sequence[Attempt], broken: Collection[str]) -> dict[str, str]:
    return {
        attempt.case.id: " ".join(
            f"{label}: {' '.join(verdict.reasons)}"
            for label, verdict in attempt.verdicts.items()
            if verdict.status == "failed"
        )
        for attempt in attempts
        if attempt.case.id in broken and attempt.status == "failed"
    }


def _facts(side: EarlierRun) -> RunFacts:
    return RunFacts(
        name=side.folder.manifest.name,
        run_dir=str(side.folder.path),
        simulated=side.folder.manifest.simulated,
        errors=figures.count_errors(side.attempts),
        unfinished=len(side.exam.cases) * side.exam.repeats - len(side.attempts),
        usage=side.history.total_usage,
    )


def _mlflow_url(baseline: EarlierRun, run: EarlierRun) -> str | None:
    """MLflow compares runs only within one experiment."""
    old, new = RunRef.read(baseline.folder), RunRef.read(run.folder)
    if (
        old
        and new
        and (old.tracking_uri, old.experiment_id) == (new.tracking_uri, new.experiment_id)
    ):
        return old.comparison_url(new)
    return None
