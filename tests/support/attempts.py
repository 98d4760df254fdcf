"""Attempts written as marks, for tests of the statistics and the gate's rule."""

from evalkit import Attempt, Case, Transcript, Turn, Verdict

GUARDED = {"checker": ["hungry_seats"]}


def verdict(mark, hungry=0):
    """`mark` is + for a pass, - for a failure, ! for an error, P for a permanent one, . for a
    skip, or a passing score."""
    if mark in ("!", "P"):
        return Verdict(status="error", reasons=["too long" if mark == "P" else "busy"])
    if mark == ".":
        return Verdict(status="skipped")
    score = {"+": 1, "-": 0}.get(mark, mark)
    status = "failed" if mark == "-" else "passed"
    return Verdict(status=status, score=score, counts={"hungry_seats": hungry} if hungry else {})


def side(marks, hungry=None, audit=None, repeat=0, *, asks=None, critical=()):
    """The cases are c0, c1 and so on. `hungry` and `asks` go by their numbers."""
    return [
        Attempt(
            case=Case(
                id=f"c{n}",
                turns=[Turn(user=(asks or {}).get(n, f"Order {n}"))],
                critical=n in critical,
            ),
            repeat=repeat,
            transcript=Transcript(),
            verdicts={"checker": verdict(mark, (hungry or {}).get(n, 0))},
            audit={"truth": verdict(audit[n])} if audit else {},
        )
        for n, mark in enumerate(marks)
    ]


def is_permanent(attempt):
    return any(each.reasons == ["too long"] for each in attempt.every_verdict.values())
