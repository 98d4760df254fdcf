"""A winner's edits in words, for the terminal, the page, MLflow and install alike."""

from evalkit._util.phrases import counted, listed
from evalkit.loop.record import KeptEdit, Pruning, UndoneEdit, WhyUndone

MOST_CASES = 8

_WHY_UNDONE: dict[WhyUndone, str] = {
    "idle": "the gain does not need it",
    "untried": "the budget ran out before it was shown to be needed",
    "unseen": "no model was sent this text",
    "personal": "it holds personal data from a case. If that is public, name it in loop.advice",
    "example": "it comes from the coach's worked example",
    "invalid": "what was left lost a placeholder or a passage of loop.keep",
}


def describe_change(edit: KeptEdit | UndoneEdit) -> str:
    if not (edit.old and edit.new):
        return f'adds "{edit.new}"' if edit.new else f'removes "{edit.old}"'
    if edit.old.split() == edit.new.split():
        return f'moves "{edit.old}"'
    return f'changes "{edit.old}" to "{edit.new}"'


def describe_evidence(edit: KeptEdit | UndoneEdit) -> str:
    if isinstance(edit, UndoneEdit):
        return _WHY_UNDONE[edit.why]
    facts = ["may follow loop.advice"] if edit.advised else []
    if edit.needed_by:
        facts.append(f"needed by {listed(edit.needed_by, MOST_CASES)}")
    else:
        facts.append("not tried alone" if edit.needed_by is None else "no case failed without it")
    if edit.quotes:
        facts.append(f"quotes the customer in {listed(edit.quotes, MOST_CASES)}")
    return "; ".join(facts)


def describe_pruning(pruning: Pruning, kept: int) -> str:
    said = (
        "Pruning, which undoes what no case needs, kept "
        f"{kept} of {counted(kept + len(pruning.undone), 'edit')}. "
        f"It used {pruning.metric_calls} of its {counted(pruning.budget, 'attempt')}."
    )
    if not (kept and pruning.undone):
        return said
    if not pruning.tried:
        return f"{said} Only the gate runs the pruned text."
    return (
        f"{said} The pruned text ran on {pruning.tried} of the winner's {pruning.cases} cases, "
        f"and passes {pruning.passed} where the winner passed {pruning.passed_before}."
    )
