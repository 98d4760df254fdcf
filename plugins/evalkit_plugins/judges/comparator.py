"""The judge that compares an answer's words with the reference's."""

from evalkit import Case, Grade, Judge, Skip, Transcript
from evalkit.plugin import Fraction, listed
from evalkit_plugins.judges import rouge
from evalkit_plugins.judges.turns import has_reference, located, mean, paired

NO_REFERENCE = "The case has no reference answer."
_WORDS_NAMED = 20


class Comparator(Judge):
    """Word overlap with the reference answer (ROUGE-1 F, as ADK's response_match_score)."""

    name = "comparator"
    checks = ("reference",)

    class Options(Judge.Options):
        threshold: Fraction = 0.3

    def skips(self, case: Case) -> str | None:
        return lacks_reference(case)

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        return compare(case, transcript)


def lacks_reference(case: Case) -> str | None:
    return None if any(map(has_reference, case.turns)) else NO_REFERENCE


def compare(case: Case, transcript: Transcript) -> Grade:
    """The mean over the turns that have a reference."""
    turns = paired(case, transcript)
    scores, reasons = [], []
    for index, (turn, exchange) in enumerate(turns):
        if turn.reference and has_reference(turn):
            scores.append(rouge.f_measure(exchange.response, turn.reference))
            missed = _named(rouge.missed(exchange.response, turn.reference))
            reasons.append(located(f"Word overlap {scores[-1]:.2f}; missed {missed}", index, turns))
    if not scores:
        raise Skip(NO_REFERENCE)
    return Grade(score=mean(scores), reasons=reasons)


def _named(words: list[str]) -> str:
    if not words:
        return "no word of the reference"
    return f"the words: {listed(words, _WORDS_NAMED)}"
