"""What the judges that go turn by turn have in common."""

from collections.abc import Sequence

from evalkit import Case, Exchange, Transcript, Turn


def paired(case: Case, transcript: Transcript) -> list[tuple[Turn, Exchange]]:
    """Each turn with what came of it.

    A turn that was never reached has no answer, and one that the case does not spell out, as in a
    scenario, expects nothing.
    """
    turns, exchanges = case.turns, transcript.turns
    unscripted = [Turn(user=exchange.user) for exchange in exchanges[len(turns) :]]
    unreached = [Exchange(user=turn.user) for turn in turns[len(exchanges) :]]
    return list(zip([*turns, *unscripted], [*exchanges, *unreached], strict=True))


def located(reason: str, index: int, turns: Sequence[object]) -> str:
    """The reason with its turn's number, where there are several."""
    return f"{reason} (turn {index + 1})" if len(turns) > 1 else reason


def has_reference(turn: Turn) -> bool:
    return bool(turn.reference and turn.reference.strip())


def mean(scores: Sequence[float]) -> float:
    # Added one by one as ADK does, since `sum` rounds the last digit otherwise.
    total = 0.0
    for score in scores:
        total += score
    return total / len(scores)
