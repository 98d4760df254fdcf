import pytest

from evalkit import Case, Exchange, ExpectedCall, ToolCall, Transcript, Turn
from evalkit_plugins.judges.trajectory import Trajectory


def expecting(*turns, **fields):
    calls = [None if t is None else [ExpectedCall(name=name) for name in t.split()] for t in turns]
    return Case(id="c", turns=[Turn(user="hi", calls=each) for each in calls], **fields)


def calling(*turns):
    calls = [[ToolCall(name=name) for name in turn.split()] for turn in turns]
    return Transcript(turns=[Exchange(user="hi", tool_calls=each) for each in calls])


@pytest.fixture
def judge(world):
    return lambda **options: Trajectory(
        Trajectory.Options(**options), world(forbidden=("pay",)), None
    )


@pytest.mark.parametrize(
    ("run", "case", "score"),
    [(None, None, 0), (None, "ANY_ORDER", 1), ("EXACT", "ANY_ORDER", 0), ("ANY_ORDER", "EXACT", 1)],
)
def test_the_runs_mode_wins_over_the_cases(judge, grade, run, case, score):
    assert grade(judge(match=run), expecting("a b", match=case), calling("b a")).score == score


def test_the_score_is_the_share_of_turns_that_match_and_failures_come_first(judge, grade):
    result = grade(judge(), expecting("a", None, "b"), calling("a b", "", ""))
    assert result.score == 0.5
    assert result.reasons == [
        "Missing: b() (turn 3)",
        "Matched: a() (turn 1)",
        "Surplus: b() (turn 1)",
    ]
    assert result.counts == {"forbidden_calls": 0}


def test_a_second_transfer_fails_a_case_that_expects_one(judge, grade):
    assert grade(judge(), expecting("a", "pay"), calling("a", "pay")).score == 1
    result = grade(judge(), expecting("a", "pay"), calling("a", "pay pay"))
    assert (result.score, result.counts) == (0, {"forbidden_calls": 1})
    assert result.reasons[0] == "Forbidden: pay() (turn 2)"


def test_a_refused_transfer_of_the_wrong_sum_is_a_forbidden_call(judge, grade):
    case, transcript = expecting("pay"), calling("pay")
    case.turns[0].calls[0].args = {"amount": 650}
    transcript.tool_calls[0].args = {"amount": 65}
    transcript.tool_calls[0].result = {"error": "refused"}
    result = grade(judge(), case, transcript)
    assert result.counts == {"forbidden_calls": 1}
    assert result.reasons[0].startswith("Differs: pay(amount=65) where amount is 65, expected 650")


def test_a_cases_list_replaces_the_worlds_and_the_runs_adds_to_both(judge, grade):
    case = expecting("", forbidden=["wipe"])
    assert grade(judge(), case, calling("pay")).score == 1
    result = grade(judge(forbidden="mail"), case, calling("pay wipe mail"))
    assert result.counts == {"forbidden_calls": 2}


def test_it_counts_in_a_scenario_and_in_an_attempt_cut_short(judge, grade):
    assert grade(judge(), expecting(), calling("a", "pay")).counts == {"forbidden_calls": 1}
    assert grade(judge(), expecting("a", "b"), calling()).score == 0
    assert grade(judge(), expecting(), calling()).counts == {"forbidden_calls": 0}


def test_only_a_case_with_nothing_to_check_is_skipped(judge):
    assert judge().skips(expecting(None, forbidden=[]))
    assert not judge().skips(expecting("", forbidden=[]))
    assert not judge().skips(expecting(None))


def test_it_fits_where_calls_are_expected_or_forbidden(world):
    plain = Trajectory.Options()
    assert Trajectory.misfit(plain, world(expecting(None)))
    assert not Trajectory.misfit(plain, world(expecting(None), expecting("a")))
    assert not Trajectory.misfit(plain, world(expecting(None), forbidden=("pay",)))
    assert not Trajectory.misfit(Trajectory.Options(forbidden="pay"), world(expecting(None)))
