import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from google.adk.evaluation.eval_config import EvalConfig, get_eval_metrics_from_config
from google.adk.evaluation.trajectory_evaluator import TrajectoryEvaluator
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit import BadInput, Case, Exchange, ExpectedCall, Skip, ToolCall, Transcript, Turn
from evalkit._util.errors import ProviderError
from evalkit.adk.invocations import actual_invocations, expected_invocations
from evalkit_plugins.judges.criteria import Criteria
from evalkit_plugins.judges.criteria.adk_private import evaluator_class
from evalkit_plugins.judges.criteria.base import NoScore
from evalkit_plugins.judges.criteria.catalogue import BUILTINS, INFORMATIONAL, TRAJECTORY

CALL = {"name": "find", "args": {"city": "NYC"}}
CASE = Case(id="c", turns=[Turn(user="q", reference="Sunny", calls=[ExpectedCall(**CALL)])])
BARE = Case(id="c", turns=[Turn(user="q")])
SCENARIO = Case(id="c", turns=[], scenario={"starting_prompt": "q", "conversation_plan": "Ask."})
SAID = Exchange(
    user="q", response="Rain.", tool_calls=[ToolCall(name="find", args={"city": "New York"})]
)
TRANSCRIPT = Transcript(turns=[SAID])


@pytest.fixture(scope="module")
def judges_for(tmp_path_factory, world):
    """The judges for cases that each have a criteria file, given as data, by case id."""

    def make(files, *cases, models=None, **options):
        folder = tmp_path_factory.mktemp("criteria")
        paths = {
            key: None if data is None else folder / f"{key}.json" for key, data in files.items()
        }
        for key, path in paths.items():
            if path:
                path.write_text(json.dumps(files[key]))
        home = world(
            *cases,
            criteria_file=lambda self, case: paths[case.id],
            criteria_files=lambda self: list(paths.values()),
            criteria_files_with_final_state=lambda self: {
                paths[case.id] for case in cases if case.final_state
            },
        )
        return Criteria(Criteria.Options(**options), home, models).delegates()

    return make


@pytest.fixture
def metric(judges_for, grader):
    def make(name, criterion=0.5, **rest):
        return judges_for({"c": {"criteria": {name: criterion}, **rest}}, models=grader)[0]

    return make


def test_without_a_file_adks_defaults_apply_and_no_model_is_needed(judges_for):
    judges = judges_for({"c": None}, CASE)
    assert [(j.label, j.threshold) for j in judges] == [
        (TRAJECTORY, 1),
        ("response_match_score", 0.8),
    ]
    assert [j.skips(CASE) for j in judges] == [None, None]
    assert all(j.skips(BARE) for j in judges)
    assert [j.threshold for j in judges_for({"c": None}, threshold=0.1)] == [0.1, 0.1]


def test_an_empty_list_of_calls_still_means_no_calls(metric, grade):
    case = Case(id="c", turns=[Turn(user="q", calls=[])])
    judge = metric(TRAJECTORY)
    assert not judge.skips(case)
    assert grade(judge, case, TRANSCRIPT).reasons == ['Surplus: find(city="New York")']
    assert grade(judge, case, TRANSCRIPT).score == 0


def test_each_case_is_judged_by_its_own_file(judges_for):
    files = {key: {"criteria": {TRAJECTORY: t}} for key, t in {"a": 1, "b": 0.5, "c": 1}.items()}
    cases = [CASE.model_copy(update={"id": key}) for key in files]
    judged = {j.threshold: [c.id for c in cases if not j.skips(c)] for j in judges_for(files)}
    assert judged == {1: ["a", "c"], 0.5: ["b"]}


def test_the_final_state_is_checked_where_a_case_states_one(judges_for, grade):
    case = CASE.model_copy(update={"final_state": {"cart": [1], "paid": True}})
    judge = judges_for({"c": None}, case)[-1]
    assert judge.label == "final_session_state"
    assert judge.skips(CASE)
    result = grade(judge, case, Transcript(state={"cart": [1], "paid": 1, "other": 0}))
    assert (result.score, result.reasons) == (0.5, ["Final state: paid is 1, expected true"])


def test_other_worlds_are_misfits(world):
    assert Criteria.misfit(Criteria.Options(), world())


def test_the_rest_of_the_file_is_passed_on(metric):
    simulator = {"maxAllowedInvocations": 3, "_comment": "short"}
    judge = metric(TRAJECTORY, userSimulatorConfig=simulator, multiRunConfig={"numRuns": 3})
    assert judge.user_simulator == {"max_allowed_invocations": 3}
    assert "multi_run_config is not applied" in judge.notes[0]


def calls(kind):
    args = st.dictionaries(st.just("a"), st.sampled_from([1, 1.0, True, None, [1]]))
    names = st.sampled_from(["f", "f", "g", "adk_request_confirmation"][: 3 + (kind is ToolCall)])
    return st.lists(st.builds(kind, name=names, args=args), max_size=3)


@pytest.mark.parametrize("ignore", [False, True])
@pytest.mark.parametrize("match", ["EXACT", "in order", 2])
def test_the_trajectory_score_is_adks(judges_for, grade, match, ignore):
    file = {"criteria": {TRAJECTORY: {"threshold": 1, "matchType": match, "ignoreArgs": ignore}}}
    (ours,) = judges_for({"c": file})
    adk = TrajectoryEvaluator(eval_metric=get_eval_metrics_from_config(EvalConfig(**file))[0])

    @settings(derandomize=True, max_examples=60, deadline=None)
    @given(st.lists(st.tuples(calls(ExpectedCall), calls(ToolCall)), min_size=1, max_size=3))
    def agree(turns):
        case = Case(id="c", turns=[Turn(user="q", calls=wanted) for wanted, _ in turns])
        transcript = Transcript(turns=[Exchange(user="q", tool_calls=made) for _, made in turns])
        theirs = adk.evaluate_invocations(
            actual_invocations(case, transcript), expected_invocations(case)
        )
        assert grade(ours, case, transcript).score == theirs.overall_score

    agree()


def test_an_ordinary_exam_imports_nothing_slow(tmp_path):
    criteria = {TRAJECTORY: {"threshold": 1, "match_type": "IN_ORDER"}, "response_match_score": 0.5}
    (tmp_path / "test_config.json").write_text(json.dumps({"criteria": criteria}))
    turn = {"query": "q", "reference": "running", "expected_tool_use": []}
    (tmp_path / "a.test.json").write_text(json.dumps([turn]))
    script = """if True:
        import asyncio, sys
        from evalkit import Transcript
        from evalkit_plugins.judges import Criteria
        from evalkit_worlds.evalset.world import Evalset

        world = Evalset(Evalset.Options(path="a.test.json"))
        for judge in Criteria(Criteria.Options(), world, None).delegates():
            print(asyncio.run(judge.grade(world.default_cases()[0], Transcript())).score)
        print(*(name for name in ("google.adk", "nltk", "scipy") if name in sys.modules))
    """
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert said.split() == ["1.0", "0.0"]


def rule(name, **criterion):
    return {"criteria": {name: {"threshold": 1, **criterion}}}


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ({"critera": {}}, "'critera'. Did you mean 'criteria'"),
        (rule(TRAJECTORY, match_typ="EXACT"), "'match_typ'. Did you mean 'match_type'"),
        (rule(TRAJECTORY, match_type="INORDER"), "Did you mean 'IN_ORDER'"),
        (rule("response_match"), "Did you mean 'response_match_score'"),
        (rule("mine"), "define it under 'custom_metrics'"),
        (rule("token_usage_v1"), "never passes or fails"),
        (rule(TRAJECTORY, threshold=80), "from 0 to 1, found 80"),
        (rule(TRAJECTORY, threshold=None), "expected a number"),
        (rule(TRAJECTORY, threshold=True), "expected a number"),
        (rule("hallucinations_v1", judgeModelOptions={"numSample": 1}), "'num_samples'"),
        (rule("hallucinations_v1", judgeModelOptions={"numSamples": 0}), "cannot be 0"),
        (rule("rubric_based_tool_use_quality_v1", rubrics=[{"id": "a"}]), "rubrics.0"),
        (rule("tool_parameter_match", argsMatcher={"defaultMatcher": {"type": "x"}}), "matcher"),
        (rule("mine") | {"custom_metrics": {"mine": {"code_config": {"name": "no.f"}}}}, "import"),
        ({"criteria": [{"id": "tone", "rubric": "Kind."}]}, "found a list"),
        ({"criteria": {}}, "at least one metric"),
        ([], "expected an object"),
    ],
)
def test_a_bad_file_is_refused_by_name(judges_for, file, message):
    with pytest.raises(BadInput, match=rf"c\.json.*{message}"):
        judges_for({"c": file})


@pytest.fixture
def custom(metric, tmp_path):
    def make(result, criterion=0.5, prefix="", **config):
        (tmp_path / "mine.py").write_text(
            "from google.adk.evaluation.evaluator import EvalStatus, EvaluationResult as Result\n"
            f"{prefix}def f(metric, actual, expected, scenario): return {result}\n"
        )
        config["codeConfig"] = {"name": f"{tmp_path / 'mine.py'}:f"}
        return metric("mine", criterion, customMetrics={"mine": config})

    return make


@pytest.mark.parametrize("prefix", ["", "async "])
def test_a_custom_metric_gets_adks_arguments(custom, grade, prefix):
    checks = (
        "metric.threshold is None and metric.criterion.threshold == 0.5 and scenario is None "
        "and metric.criterion.myWord == actual[0].final_response.parts[0].text "
        "and expected[0].intermediate_data.tool_uses[0].name == 'find'"
    )
    judge = custom(f"Result(overall_score={checks})", {"threshold": 0.5, "myWord": "Rain."}, prefix)
    assert grade(judge, CASE, TRANSCRIPT).score == 1


def test_the_threshold_overrules_a_custom_metric_with_a_warning(custom, grade):
    judge = custom("Result(overall_score=0.2, overall_eval_status=EvalStatus.PASSED)")
    result = grade(judge, CASE, TRANSCRIPT)
    assert result.score < judge.threshold
    assert result.reasons[0].startswith("Warning:")


@pytest.mark.parametrize(
    ("result", "error"),
    [
        ("1 / 0", ZeroDivisionError),
        ("1.0", NoScore),
        ("Result(overall_score=float('nan'))", NoScore),
        ("Result()", Skip),
    ],
)
def test_a_custom_metric_without_a_score_never_passes(custom, grade, result, error):
    with pytest.raises(error):
        grade(custom(result), CASE, TRANSCRIPT)


def test_a_score_is_scaled_with_its_threshold(custom, grade):
    info = {"metricValueInfo": {"interval": {"minValue": -10, "maxValue": 10}}}
    judge = custom("Result(overall_score=5)", 0, metricInfo=info)
    assert (grade(judge, CASE, TRANSCRIPT).score, judge.threshold) == (0.75, 0.5)
    judge = custom("Result(overall_score=5)", 8)
    assert (grade(judge, CASE, TRANSCRIPT).score, judge.threshold) == (0.625, 1)


KIND = {"rubrics": [{"rubricId": "kind", "rubricContent": {"textProperty": "It is kind."}}]}
CURT = "ID: kind\nProperty: It is kind.\nRationale: It is curt.\nVerdict: no"
UNSUPPORTED = (
    "<sentence>Rain.</sentence>\nsentence: Rain.\nlabel: unsupported\nrationale: No source.\n"
    "supporting_excerpt: null\ncontradicting_excerpt: null"
)
MODEL_JUDGED = {
    "final_response_match_v2": (
        {},
        '{"reasoning": "Other weather.", "is_the_agent_response_valid": "invalid"}',
        "Invalid in 5 of 5 samples. Other weather.",
    ),
    "hallucinations_v1": ({}, UNSUPPORTED, "Unsupported: Rain. No source."),
    "rubric_based_final_response_quality_v1": (KIND, CURT, "Not met: kind. It is curt."),
    "rubric_based_tool_use_quality_v1": (KIND, CURT, "Not met: kind. It is curt."),
    "rubric_based_multi_turn_trajectory_quality_v1": (KIND, CURT, "Not met: kind. It is curt."),
    "per_turn_user_simulator_quality_v1": ({}, '{"is_valid": false}', "ADK's evaluator scored 0."),
    "tool_parameter_match": (
        {"argsMatcher": {"perArgMatchers": {"city": {"type": "semantic"}}}},
        '{"verdict": "NO", "reason": "Another city."}',
        "Another city.",
    ),
}


@pytest.fixture(params=MODEL_JUDGED)
def judged(request, metric, grade):
    options, reply, reason = MODEL_JUDGED[request.param]
    judge = metric(request.param, {"threshold": 0.5, **options})
    case = SCENARIO if "simulator" in request.param else CASE
    assert not judge.skips(case)
    return SimpleNamespace(run=lambda: grade(judge, case, TRANSCRIPT), reply=reply, reason=reason)


def test_adks_evaluators_ask_our_grader_and_its_reasons_are_kept(judged, grader):
    assert grader.defaults == [grader.default_model]
    grader.reply = lambda prompt, sample: judged.reply
    result = judged.run()
    assert (result.score, result.reasons) == (0, [judged.reason])
    prompts = [request.contents[0].parts[0].text for request in grader.requests]
    assert len(set(zip(prompts, grader.samples, strict=True))) == len(prompts)
    assert {(r.model, r.config.http_options) for r in grader.requests} == {("scripted", None)}


def test_a_model_failure_that_adk_swallows_is_an_error(judged, grader):
    def down(prompt, sample):
        raise ProviderError("503")

    grader.reply = down
    with pytest.raises(ProviderError):
        judged.run()
    assert len(grader.requests) == 1


def test_an_unreadable_reply_is_an_error(judged, grader):
    grader.reply = lambda prompt, sample: "Hmm."
    with pytest.raises(NoScore, match="Hmm"):
        judged.run()


def test_a_case_does_not_pass_on_the_turns_that_could_be_read(metric, grader, grade):
    case = Case(id="c", turns=[Turn(user="q", reference=text) for text in ("Sleet", "Hail")])
    valid = '{"is_the_agent_response_valid": "valid"}'
    grader.reply = lambda prompt, sample: valid if "Sleet" in prompt else "Hmm."
    judge = metric("final_response_match_v2")
    with pytest.raises(NoScore):
        grade(judge, case, Transcript(turns=[SAID, SAID]))
    case.turns[1].reference = None
    assert grade(judge, case, Transcript(turns=[SAID, SAID])).score == 1


@pytest.mark.parametrize("name", [name for name in MODEL_JUDGED if name != "hallucinations_v1"])
def test_a_case_that_lacks_what_a_metric_needs_is_skipped(metric, name):
    assert metric(name).skips(BARE)


def test_a_cases_rubrics_go_to_the_metric_of_their_type(metric, grader, grade):
    rubric = {"rubric_id": "kind", "rubric_content": {"text_property": "It is kind."}}
    case = CASE.model_copy(update={"facts": {"rubrics": [rubric | {"type": "TOOL_USE_QUALITY"}]}})
    grader.reply = lambda prompt, sample: CURT
    assert metric("rubric_based_final_response_quality_v1").skips(case)
    assert grade(metric("rubric_based_tool_use_quality_v1"), case, TRANSCRIPT).score == 0


def test_the_catalogue_matches_adk():
    from google.adk.evaluation.metric_evaluator_registry import MetricEvaluatorRegistry

    known = {m.metric_name: m for m in MetricEvaluatorRegistry().get_registered_metrics()}
    assert known.keys() == {*BUILTINS, *INFORMATIONAL}
    for name, builtin in BUILTINS.items():
        interval, evaluator = known[name].metric_value_info.interval, evaluator_class(name)
        assert builtin.interval == (interval.min_value, interval.max_value)
        assert builtin.rubric_type == getattr(evaluator, "RUBRIC_TYPE", None)
        common = {"threshold", "include_intermediate_responses_in_final"}
        assert evaluator.criterion_type.model_fields.keys() == {*common, *builtin.options}


@pytest.mark.parametrize("name", [name for name in BUILTINS if BUILTINS[name].vertex])
def test_vertex_metrics_check_their_settings_then_scale_the_services_score(
    metric, grade, monkeypatch, name
):
    for variable in ("GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(BadInput, match="GOOGLE_CLOUD_PROJECT"):
        metric(name)

    low, high = BUILTINS[name].interval
    summary = SimpleNamespace(mean_score=low + 0.75 * (high - low))
    reply = SimpleNamespace(summary_metrics=[summary])
    client = SimpleNamespace(evals=SimpleNamespace(evaluate=lambda **request: reply))
    monkeypatch.setenv("GOOGLE_API_KEY", "not-a-key")
    monkeypatch.setattr(
        "google.adk.evaluation.vertex_ai_eval_facade.agentplatform.Client", lambda **_: client
    )
    judge = metric(name, (low + high) / 2)
    assert (grade(judge, CASE, TRANSCRIPT).score, judge.threshold) == (0.75, 0.5)
    summary.mean_score = None
    with pytest.raises(NoScore):
        grade(judge, CASE, TRANSCRIPT)
