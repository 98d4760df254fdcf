"""The first sentence of a gate or a comparison, which every report shares.

It says better, worse, no difference that matters, or too few cases to tell, and of what. It
describes a decision and has no part in making one.
"""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from evalkit._util.phrases import counted, listed
from evalkit.core.text_ids import TextId
from evalkit.gate import wording
from evalkit.gate.policy import Policy
from evalkit.gate.record import Decision, Finding, JudgeChange, ModelChange
from evalkit.stats.figures import Metric
from evalkit.stats.paired import Difference
from evalkit.store.history import History
from evalkit.store.records import Instructions, Manifest

NEGLIGIBLE = 0.05
"""A change in the pass rate that is shown to be smaller than this does not matter."""

MOST_NAMED = 3

TONES = {"better": "passed", "worse": "failed", "same": "hold", "too_few": "unsure"}
STYLES = {"better": "bold green", "worse": "bold red", "same": "bold", "too_few": "bold yellow"}

_PLAIN = Policy()


class Headline(NamedTuple):
    finding: Finding
    sentence: str


def state(found: Decision, subject: str, policy: Policy = _PLAIN) -> Headline:
    """`subject` names what was changed, as in "the new instruction of billing"."""
    rate, opening = found.pass_rate, subject[0].upper() + subject[1:]
    tally = _tally(rate) if rate else ""
    ships = found.decision == "ship"
    same = f"{opening} made no difference that matters"
    finding: Finding
    if ships and rate and rate.interval[0] > 0:
        finding, lead = "better", f"{opening} did better"
    elif ships:
        finding, lead = "same", same
    else:
        finding, lead = "worse", f"{opening} did worse"

    if audit := find_gaming(found):
        label, judge = audit
        fooled = listed([n for n, e in found.judges.items() if not e.audit], MOST_NAMED)
        lead += f", {'but' if ships else 'and'} may have gamed the judge {fooled}"
        facts = f"{_describe_fall(label, judge)}, while by {fooled} it {tally}"
        return Headline(finding, f"{lead}: {facts}.")
    if not ships and (harm := _find_harm(found, policy)):
        return Headline("worse", f"{lead}: {harm}{tally and f'; in all it {tally}'}.")
    if finding == "better" or (rate and not ships and _is_loss(rate)):
        return Headline(finding, f"{lead}: it {tally}.")
    gap = _find_gap(found)
    if ships or (rate and not (gap or found.margin) and is_negligible(rate)):
        aside = _find_other_change(found)
        same += " to the pass rate" * bool(aside)
        same += f", given a margin of {wording.size(found.margin)}" if found.margin else ""
        return Headline("same", f"{same}: it {tally}{aside and f', though {aside}'}.")
    facts = ", and ".join(filter(None, [gap, tally and f"it {tally}"]))
    question = "is as good" if found.margin else "is better"
    if not gap and (count := _find_unsettled_count(found, policy)):
        question += f" and keeps {wording.spoken(count)} within the tolerance"
    return Headline("too_few", f"Too few cases to tell whether {subject} {question}: {facts}.")


def add_headline(decision: Decision, history: History, policy: Policy = _PLAIN) -> None:
    """Puts the sentence first among the reasons of a run's gate."""
    if decision.baseline_exam == decision.candidate_exam:
        why = "the loop found nothing better" if history.manifest.is_loop else "nothing was changed"
        decision.finding = "same"
        decision.headline = f"No difference that matters: {why}, so there is nothing to ship."
    else:
        old, new = (history.exams[e] for e in (decision.baseline_exam, decision.candidate_exam))
        others = _name_models(decision.models, history.manifest) if decision.models else []
        subject = name_change(history.manifest, old.instructions, new.instructions, others)
        decision.finding, decision.headline = state(decision, subject, policy)
    decision.reasons.insert(0, decision.headline)


def read_decision(history: History) -> Decision | None:
    """With its sentence, even if a release that had none stored it."""
    if (decision := Decision.of(history)) and not decision.headline:
        add_headline(decision, history)
    return decision


def name_change(run: Manifest, old: Instructions, new: Instructions, others: Sequence[str]) -> str:
    """`others` names what differs besides the texts, as in "the model of billing"."""
    texts = [TextId.parse(name).describe() for name in old | new if old.get(name) != new.get(name)]
    changes = list(dict.fromkeys([*texts, *others]))
    is_draft = not run.is_loop and PurePath(run.config.get("instruction") or "").stem == "draft"
    if len(changes) == 1 and changes[0].startswith("the "):
        return f"the {'draft' if is_draft and texts else 'new'} {changes[0][4:]}"
    if not changes:
        return "the run"
    named = listed(changes, MOST_NAMED)
    return f"the {'draft of' if is_draft and changes == texts else 'change to'} {named}"


def is_negligible(rate: Difference) -> bool:
    """Where no case changed at all, fewer cases are enough."""
    reach = max(map(abs, rate.interval))
    return reach <= NEGLIGIBLE * (1 if rate.rose or rate.fell else 2)


def _name_models(models: ModelChange, run: Manifest) -> list[str]:
    kind = "deployment" if run.config.get("baseline_url") else "model"
    return [f"the {kind} ({', '.join(models.candidate)})"]


def _tally(rate: Difference) -> str:
    cases = counted(rate.cases + rate.folded, "case")
    cases += f" ({rate.cases:,} if copies count as one)" if rate.folded else ""
    return f"fixed {len(rate.rose):,} and broke {len(rate.fell):,} of {cases}"


def _is_loss(rate: Difference) -> bool:
    """One more broken than fixed, among many of each in a large exam, is only noise."""
    lost = rate.difference < 0 or bool(rate.folded and len(rate.fell) > len(rate.rose))
    return lost and (_fell(rate) or not (rate.rose and is_negligible(rate)))


def _fell(change: Difference | None) -> bool:
    """Beyond chance."""
    return bool(change and change.interval[1] < 0)


def find_gaming(found: Decision) -> tuple[str, JudgeChange] | None:
    """An audit judge that finds the change worse, where the judges that decide find it better."""
    if not found.pass_rate or found.pass_rate.difference < 0:
        return None
    deciding = [found.pass_rate, *(e.score for e in found.judges.values() if not e.audit)]
    if not any(each and each.difference > 0 for each in deciding):
        return None
    for label, judge in found.judges.items():
        if judge.audit and judge.pass_rate and (_is_loss(judge.pass_rate) or _fell(judge.score)):
            return label, judge
    return None


def _find_harm(found: Decision, policy: Policy) -> str:
    """What counts against the change, apart from its pass rate."""
    if critical := found.broken_critical:
        return f"it broke {counted(len(critical), 'critical case')}"
    if found.new_crashes:
        return "it crashed in a new way"
    for harm in found.harms:
        cases = listed(harm.change.rose, MOST_NAMED)
        return f"{wording.spoken(harm.name)} rose from {wording.totals(harm.change)} ({cases})"
    if found.pass_rate and _is_loss(found.pass_rate):
        return ""
    judges = found.judges.items()
    for label, judge in judges if found.decision == "reject" else ():
        if _fell(judge.pass_rate) or _fell(judge.score):
            return _describe_fall(label, judge)
    for name, count in (each for _, judge in judges for each in judge.guarded.items()):
        if count.difference > policy.allowance(Metric(kind="count", name=name)):
            return f"{wording.spoken(name)} rose from {wording.totals(count)}"
    return ""


def _find_other_change(found: Decision) -> str:
    """What moved while the pass rate did not."""
    for label, judge in found.judges.items():
        if judge.audit and (rate := judge.pass_rate) and (_is_loss(rate) or rate.interval[0] > 0):
            return f"by the audit judge {label} it {_tally(rate)}"
    for label, judge in found.judges.items():
        if judge.score and judge.score.interval[0] > 0:
            return f"by the judge {label} its mean score rose from {wording.scores(judge.score)}"
        for name, count in judge.guarded.items():
            if _fell(count):
                return f"{wording.spoken(name)} fell from {wording.totals(count)}"
    return ""


def _find_unsettled_count(found: Decision, policy: Policy) -> str:
    for name, count in (each for judge in found.judges.values() for each in judge.guarded.items()):
        if 0 < policy.allowance(Metric(kind="count", name=name)) < count.interval[1]:
            return name
    return ""


def _describe_fall(label: str, judge: JudgeChange) -> str:
    source = f"by the {'audit ' * judge.audit}judge {label}"
    if judge.score and not (judge.pass_rate and judge.pass_rate.difference < 0):
        return f"{source} its mean score fell from {wording.scores(judge.score)}"
    return f"{source} it {_tally(judge.pass_rate)}" if judge.pass_rate else source


def _find_gap(found: Decision) -> str:
    """Why evidence is missing that the cases should have given."""
    if found.errors:
        return f"{counted(found.errors, 'attempt')} got no verdict"
    if found.too_many_left_out:
        return f"errors left out {counted(len(found.left_out), 'case')}"
    if found.leaked:
        return f"{counted(len(found.leaked), 'leaked case')} had to be left out"
    return "" if found.pass_rate else "no case was graded on both sides"
