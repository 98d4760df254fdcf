import pytest

from evalkit import BadInput, Case, Exchange, Grade, Measure, Transcript
from evalkit_plugins.judges.measures import Checker, Rating
from support.own import examine

CASE = Case(id="c", turns=[])
TRANSCRIPT = Transcript(turns=[Exchange(user="q", response="yes")])
MEASURE = Measure(lambda case, t: Grade(score=0.5, reasons=[t.response]), 0.8, ("hungry",))


@pytest.fixture
def checker(tmp_path, world):
    def make(source):
        (tmp_path / "mine.py").write_text(f"from evalkit import Grade\n{source}\n")
        options = Checker.Options(function=f"{tmp_path / 'mine.py'}:check")
        return Checker(options, world(checker=MEASURE), None)

    return make


@pytest.mark.parametrize("kind", [Checker, Rating])
def test_the_worlds_measure_grades_and_sets_the_threshold(kind, world, grade):
    home = world(**{kind.name: MEASURE})
    judge = kind(kind.Options(), home, None)
    assert (judge.threshold, judge.guarded) == (0.8, ("hungry",))
    assert grade(judge, CASE, TRANSCRIPT) == Grade(score=0.5, reasons=["yes"])
    assert kind(kind.Options(threshold=0), home, None).threshold == 0
    assert not kind.misfit(kind.Options(), home)
    assert kind.misfit(kind.Options(), world())


@pytest.mark.parametrize("prefix", ["", "async "])
@pytest.mark.parametrize(
    ("result", "score", "reasons"),
    [
        ("transcript.response == 'no'", 0, ["The function returned False."]),
        ("0.25", 0.25, ["The function returned 0.25."]),
        ("True, case.id", 1, ["c"]),
        ("0.5, ['a', 'b']", 0.5, ["a", "b"]),
        ("Grade(score=0.1, reasons=['why'])", 0.1, ["why"]),
    ],
)
def test_a_plain_function_is_a_judge(checker, grade, prefix, result, score, reasons):
    judge = checker(f"{prefix}def check(case, transcript): return {result}")
    assert grade(judge, CASE, TRANSCRIPT) == Grade(score=score, reasons=reasons)
    assert (judge.threshold, judge.guarded) == (1, ())


@pytest.mark.parametrize("result", ["None", "'1'", "7", "float('nan')", "(1, None)"])
def test_any_other_result_is_an_error(checker, grade, result):
    with pytest.raises(ValueError, match="not a Grade"):
        grade(checker(f"def check(case, transcript): return {result}"), CASE, TRANSCRIPT)


@pytest.mark.parametrize("source", ["def check(answer): ...", "check = 3"])
def test_what_cannot_be_called_is_refused_before_the_run(checker, source):
    with pytest.raises(BadInput, match=r"function of \(case, transcript\)"):
        checker(source)


def test_several_functions_each_have_a_name_and_a_score(evalkit, server):
    checks = "def polite(c, t): return True\ndef short(c, t): return 0.25, 'Too long.'\n"

    def run(functions, judges="checker"):
        chosen = (f"judge={judges}", f"judge.checker.function={functions}")
        return examine(evalkit, {"mine.py": checks}, *chosen)

    assert "two functions called 'short'" in run("[mine.py:short,mine.py:short]").out
    assert "cannot have the name 'a/b'" in run("{a/b:'mine.py:short'}").out
    clash = run("{comparator:'mine.py:short'}", "[checker,comparator]")
    assert (clash.code, server.requests) == (2, [])
    ran = run("[mine.py:polite,mine.py:short]")

    scores = {name: judge["score"] for name, judge in ran.report["judges"].items()}
    assert (ran.code, scores) == (1, {"polite": 1, "short": 0.25})
    assert list(run("{tone:'mine.py:polite'}").report["judges"]) == ["tone"]
