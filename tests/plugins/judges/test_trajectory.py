import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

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


@pytest.mark.parametrize(
    ("match", "made", "score"),
    [
        ("IN_ORDER", "a b c", 0.75),
        ("IN_ORDER", "", 0),
        ("IN_ORDER", "a x b c d", 1),
        ("IN_ORDER", "b c d a", 0.75),
        ("ANY_ORDER", "b c d a", 1),
        ("EXACT", "a x b c d", 0.8),
        ("IN_ORDER", "a b c d pay", 0),
    ],
)
def test_partial_scores_the_share_of_calls_that_match(judge, grade, match, made, score):
    graded = grade(judge(match=match, partial=True), expecting("a b c d"), calling(made))
    assert graded.score == score


@pytest.mark.parametrize(
    ("expected", "made", "score"),
    [
        ("look a b", "a peek b look", 1),
        ("look look look a", "a look look look", 1),
        ("look a b", "look b a", 0),
        ("look", "look a", 0),
        ("pay a", "a pay", 1),
        ("pay a", "a", 1),
        ("a", "a pay", 0),
    ],
)
def test_only_leaves_out_other_tools_unless_forbidden(judge, grade, expected, made, score):
    graded = grade(judge(match="EXACT", only=["a", "b"]), expecting(expected), calling(made))
    assert graded.score == score
    assert not any("look" in reason for reason in graded.reasons)


_TOOLS = st.lists(st.sampled_from("abcd"), max_size=6).map(" ".join)


@given(_TOOLS, _TOOLS, st.sampled_from(["EXACT", "IN_ORDER", "ANY_ORDER"]))
def test_only_is_as_if_no_other_call_were_there(world, grade, expected, made, match):
    def score(expected, made, **options):
        judge = Trajectory(Trajectory.Options(match=match, **options), world(), None)
        return grade(judge, expecting(expected), calling(made)).score

    without = [re.sub("[cd]", "", each) for each in (expected, made)]
    share = score(expected, made, only=["a", "b"], partial=True)
    assert share == score(*without, partial=True)
    assert (share == 1) == score(*without)


def test_a_name_in_only_that_no_case_expects_is_pointed_out(world):
    options = Trajectory.Options(only=["refnd", "find"])
    [note] = Trajectory(options, world(expecting("find refund")), None).notes
    assert "'refnd', which no case expects. Did you mean 'refund'?" in note
