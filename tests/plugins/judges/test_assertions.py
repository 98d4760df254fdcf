import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import Case, Exchange, Skip, Transcript
from evalkit.core.transcript import ModelCall
from evalkit.grading import Assertions
from evalkit_plugins.judges.assertions import AssertionJudge, Unmeasured
from support.own import case, examine

ORDER = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}


@pytest.fixture(scope="module")
def judge(world, grade):
    def run(stated, *answers, run=None, latency=1.5, times=None, **call):
        calls = [ModelCall(model="m", **{"input_tokens": 90, "output_tokens": 10} | call)]
        turns = [Exchange(user="q", response=each, model_calls=calls) for each in answers]
        made = AssertionJudge(AssertionJudge.Options(**run or {}), world(), None)
        asked = Case(id="c", turns=[], assertions=Assertions(**stated))
        return grade(made, asked, Transcript(turns=turns, latency=latency, **times or {}))

    return run


@pytest.mark.parametrize(
    ("stated", "answers", "score", "reason"),
    [
        ({"contains": "5-7 days"}, ["In 5\u20137\u00a0DAYS.", "Bye"], 1, 'Present: "5-7 days"'),
        ({"contains": ["late", "sorry"]}, ["It is late."], 0.5, 'Missing: "sorry"'),
        ({"contains": "a b"}, ["a", "b"], 0, 'Missing: "a b"'),
        ({"not_contains": "can't"}, ["I can\u2019t.", "Bye"], 0, "Present, but must not be: "),
        ({"not_contains": "guarantee"}, ["Soon."], 1, "Absent"),
        ({"equals": "yes"}, ["no", " yes\n"], 1, 'Equals: "yes"'),
        ({"equals": "yes"}, ["Yes"], 0, 'Does not equal "yes"; it is "Yes"'),
        ({"equals": ""}, ["Hi"], 0, "Does not equal"),
        ({"regex": r"A\d+"}, ["Order A17."], 1, "Matches"),
        ({"regex": r"A\d+"}, ["Order a17."], 0, r"Does not match: A\d+"),
        ({"json_schema": ORDER}, ['{"id": 1}'], 1, "Fits the schema"),
        ({"json_schema": ORDER}, ['{"id": "1"}'], 0, "Does not fit the schema (at $.id, '1' is"),
        ({"json_schema": {}}, ["[NaN]"], 0, "Not JSON (NaN"),
        ({"json_schema": {}}, ["```json\n1\n```"], 0, "Not JSON (it is in a Markdown fence)"),
        ({"max_seconds": 1}, ["Hi"], 0, "Over max_seconds (1.5 s, against 1)"),
        ({"max_tokens": 200}, ["Hi", "Bye"], 1, "Within max_tokens (200, against 200)"),
        ({"max_tokens": 199}, ["Hi", "Bye"], 0, "Over max_tokens"),
    ],
)
def test_the_first_reason_says_what_was_missing_or_present(judge, stated, answers, score, reason):
    graded = judge(stated, *answers)
    assert graded.score == score
    assert graded.reasons[0].startswith(reason)


def test_the_cases_assertions_and_the_runs_both_hold(judge):
    run = {"contains": ["a", "z"], "max_seconds": 1}
    assert judge({"contains": "a", "max_seconds": 9}, "a", run=run).score == pytest.approx(1 / 3)


def test_max_seconds_is_about_the_agents_own_time(judge):
    def within(limit):
        return judge({"max_seconds": limit}, "a", latency=9, times={"waited": 6, "blocked": 1})

    assert within(3).reasons == ["Within max_seconds (2 s, against 3)"]
    assert within(1.9).score == 0
    with pytest.raises(Skip, match=r"between 2\.00 and 3\.00 s .* tools\.threads"):
        within(2.5)


def test_a_limit_that_was_not_measured_never_passes(judge):
    replayed = judge({"contains": "a", "max_seconds": 9}, "a", cached=True)
    assert replayed.reasons[1] == "Not checked: max_seconds, since replies came from the cache."
    with pytest.raises(Skip):
        judge({"max_seconds": 9}, "a", cached=True)
    with pytest.raises(Skip):
        judge({"max_seconds": 9}, "a", latency=0)
    with pytest.raises(Unmeasured, match="no token counts"):
        judge({"max_tokens": 9}, "a", input_tokens=0, output_tokens=0)
    with pytest.raises(Unmeasured, match="price_in"):
        judge({"contains": "a", "max_cost": 1}, "a")
    assert judge({"contains": "z", "max_cost": 1}, "a").score == 0


@given(st.text(min_size=1).filter(str.strip), st.text())
def test_contains_and_not_contains_are_opposites(judge, text, other):
    assert judge({"contains": text}, f"{other} {text} {other}").score == 1
    assert judge({"contains": text, "not_contains": text}, other).score == 0.5


def test_an_exam_by_assertions(evalkit, server):
    cases = [
        case("polite", evalkit={"assert": {"contains": "hello"}}),
        case("costly", "Hey", evalkit={"assert": {"max_cost": 0.0001}}),
        case("plain", "Ho"),
    ]
    priced = ("judge=assertions", "model.price_in=1", "model.price_out=2")

    for bad, why in (("regex='('", "regular expression"), ("json_schema={type:5}", "JSON Schema")):
        refused = examine(evalkit, None, *priced, f"judge.assertions.{bad}", cases=cases)
        assert (refused.code, f"not a {why}" in refused.out) == (2, True), refused.out
    unpriced = examine(evalkit, None, "judge=assertions", *server.as_openai, cases=cases)
    assert (unpriced.code, "max_cost cannot be checked" in unpriced.out) == (2, True)
    assert not server.requests
    ran = examine(evalkit, None, *priced, cases=cases)

    assert ran.statuses == {"polite": "passed", "costly": "failed", "plain": "skipped"}
    assert "Over max_cost (0.00012, against 0.0001)" in ran.out


def test_a_reference_must_lead_to_a_part_of_its_own_schema(judge):
    def listing(reference):
        return {"items": {"$ref": reference}, "$defs": {"order": ORDER}}

    assert judge({"json_schema": listing("#/$defs/order")}, '[{"id": "1"}]').score == 0
    for reference in ("#/$defs/ordre", "order.json"):
        with pytest.raises(ValueError, match="is not inside it"):
            Assertions(json_schema=listing(reference))
