import json

import pytest

import evalkit as api
from support.own import case, evalset, examine, source, speaker, write
from support.server import Call

TOOLS = """
def find(order: str = "", verbose: bool = False):
    "Finds an order."

def refund(order: str = ""):
    "Refunds an order."

root_agent = llm("root", tools=[find, refund], output_key="last")
"""
STUBS = {"find": {"returns": {"status": "late"}}, "refund": {"returns": {"done": True}}}
FIND = {"name": "find", "args": {"order": "A1"}}
WORDY = Call("find", {"order": "A1", "verbose": True})
POLITE = {"rubric_id": "polite", "rubric_content": {"text_property": "It is polite."}}
BAN = {"assert": {"not_contains": "discount"}}


def play(server, *calls, answer="Hello.", met=True):
    """The agent makes these calls and answers. The grader marks everything alike."""

    def brain(request):
        if speaker(request) != "root":
            ids = json.loads(request.text)["criteria"]
            return json.dumps({"marks": [{"id": n, "reason": "So.", "met": met} for n in ids]})
        made = sum("functionResponse" in each["parts"][0] for each in request.contents)
        return calls[made] if made < len(calls) else answer

    server.brain = brain


def run(evalkit, cases, *arguments, files=None):
    files = {"bot/agent.py": source(TOOLS), "stubs.json": STUBS} | (files or {})
    return examine(evalkit, files, "tools.stubs=stubs.json", *arguments, cases=cases)


def judges(ran):
    return {each["id"]: sorted(each.get("verdicts") or ()) for each in ran.report["cases"]}


def grader_calls(server):
    return sum(speaker(request) != "root" for request in server.requests)


def test_each_case_gets_the_judges_for_what_it_states(evalkit, server):
    play(server)
    cases = [
        case("ban", "1", None, evalkit=BAN),
        case("both", "2", calls=[]),
        case("forbidden", "3", None, evalkit={"forbidden": ["refund"]}),
        case("state", "4", None, final_session_state={"last": "Hello."}),
        case("rubric", "5", None, rubrics=[POLITE]),
        case("nothing", "6", None),
    ]
    ran = run(evalkit, cases)
    assert judges(ran) == {
        "ban": ["assertions"],
        "both": ["reference", "trajectory"],
        "forbidden": ["trajectory"],
        "state": ["state"],
        "rubric": ["rubric"],
        "nothing": [],
    }
    assert ran.report["counts"] == {"passed": 5, "failed": 0, "error": 0, "skipped": 1}
    assert (ran.report["unchecked"], ran.report["name"]) == ({}, "evalset auto")
    assert "trajectory (2 cases)" in ran.out


def test_init_then_the_plain_command_fails_an_agent_that_is_wrong_on_every_label(evalkit, server):
    wrong = {"card_arrival": "card_linking", "valid": "invalid", "45": "145", "no": "No!!1"}
    rows = "".join(f"Ticket {label},{label}\n" for label in wrong)
    write(evalkit.folder, {"bot/agent.py": source(), "cases.csv": f"question,expected\n{rows}"})
    play(server, met=False)
    grader = server.brain
    server.brain = lambda r: wrong[r.text.split()[1]] if speaker(r) == "root" else grader(r)
    assert evalkit("task=init", "agent.path=bot").code == 0
    assert "comparator" not in (evalkit.folder / "evalkit.yaml").read_text()
    ran = evalkit()
    assert (ran.code, ran.report["counts"]["failed"]) == (1, 4)


@pytest.mark.parametrize(
    ("expected", "made", "arguments", "passes"),
    [
        ([FIND], [Call(**FIND)], (), True),
        ([FIND], [Call(**FIND), Call("refund")], (), False),
        ([], [Call("refund")], (), False),
        ([FIND], [WORDY], (), False),
        ([{"name": "find", "args": {}}], [Call(**FIND)], (), False),
        ([FIND], [Call(**FIND), Call("refund")], ["judge.trajectory.match=IN_ORDER"], True),
        ([FIND], [WORDY], ["judge.trajectory.args=subset"], True),
        ([FIND], [WORDY], ["judge=[auto,trajectory]"], False),
    ],
)
def test_calls_are_exact_unless_the_run_says(evalkit, server, expected, made, arguments, passes):
    play(server, *made)
    ran = run(evalkit, [case(calls=expected)], *arguments)
    assert (ran.code, grader_calls(server)) == (0 if passes else 1, 0)


def test_a_case_may_choose_a_looser_match(evalkit, server):
    play(server, Call(**FIND), Call("refund"))
    assert run(evalkit, [case(calls=[FIND], evalkit={"match": "IN_ORDER"})]).code == 0


def test_a_bare_name_in_a_table_takes_any_arguments(evalkit, server):
    play(server, Call(**FIND))
    table = 'id,question,expected_tool_use\na,1,"[""find""]"\nb,2,"[""refund""]"\n'
    ran = run(evalkit, [], "world.path=cases.csv", files={"cases.csv": table})
    assert ran.statuses == {"a": "passed", "b": "failed"}


def test_a_criteria_file_takes_the_place_of_only_the_judges_whose_work_it_does(evalkit, server):
    play(server, Call(**FIND), Call("refund"), met=False)
    calls = {"threshold": 1, "match_type": "IN_ORDER"}
    files = {"test_config.json": {"criteria": {"tool_trajectory_avg_score": calls}}}
    cases = [
        case("loose", "1", None, [FIND], final_session_state={"last": "Hello."}),
        case("other", "2", "Bye now.", [FIND], evalkit=BAN),
        case("forbids", "3", None, [FIND], evalkit={"forbidden": ["refund"]}),
        case("allows", "4", None, [FIND], evalkit={"forbidden": ["find"]}),
    ]
    ran = run(evalkit, cases, files=files)
    assert judges(ran)["loose"] == ["final_session_state", "tool_trajectory_avg_score"]
    assert judges(ran)["other"] == ["assertions", "reference", "tool_trajectory_avg_score"]
    assert [name for name, status in ran.statuses.items() if status == "passed"] == [
        "loose",
        "allows",
    ]


def test_an_option_that_would_change_nothing_is_refused(evalkit, server):
    assert "judge=criteria" in run(evalkit, [case()], "judge.criteria.threshold=0.5").out
    files = {"test_config.json": {"criteria": {"tool_trajectory_avg_score": 1}}}
    ran = run(evalkit, [case(calls=[])], "judge.trajectory.match=ANY_ORDER", files=files)
    assert (ran.code, server.requests) == (2, [])
    assert "no effect" in ran.out


def test_a_judges_options_in_the_project_file_hold_under_auto(evalkit, server):
    play(server, answer="A discount.")
    files = {"evalkit.yaml": "judge:\n  auto:\n  assertions: {not_contains: discount}\n"}
    ran = run(evalkit, [case(reference="A discount.")], files=files)
    assert (ran.code, judges(ran)) == (1, {"a": ["assertions", "reference"]})
    assert evalkit(f"run={ran.folder}", "config=null").code == 1


def test_an_exam_in_which_nothing_can_be_checked_is_refused(evalkit, server):
    ran = run(evalkit, [case(reference=None, evalkit={"critical": True})])
    assert (ran.code, server.requests) == (2, [])


def test_a_critical_case_that_states_nothing_fails_the_exam(evalkit, server):
    ran = run(evalkit, [case(), case("b", "2", None, evalkit={"critical": True})])
    assert (ran.code, ran.report["critical_failures"]) == (1, ["b"])


def test_what_judges_named_by_hand_do_not_read_is_listed(evalkit, server):
    play(server, answer="Hello. A discount?")
    cases = [case(evalkit=BAN), case("b", "2", calls=[], evalkit=BAN)]
    ran = run(evalkit, cases, "judge=comparator")
    assert (ran.code, ran.report["unchecked"]) == (0, {"assertions": 2, "calls": 1})
    for shown in (ran.out, (ran.folder / "report.html").read_text()):
        assert "assertions in 2 cases, calls in 1 case" in " ".join(shown.split())


def test_a_bundled_world_is_told_of_the_judge_that_checks_its_cases(evalkit):
    proxy = evalkit("world=dinner", "judge=rating", "cases=p1")
    mended = evalkit("world=dinner", "judge=[rating,checker]", "cases=p1")

    assert "add the judge checker" in " ".join(proxy.out.split()) and "judge=auto" not in proxy.out
    assert (proxy.report["unchecked"], mended.report["unchecked"]) == ({"reference": 1}, {})


@pytest.mark.parametrize("reference", ["Hello.", None])
def test_a_critical_case_with_an_unchecked_expectation_cannot_pass(evalkit, server, reference):
    cases = [case(), case("b", "2", reference, evalkit=BAN | {"critical": True})]
    ran = run(evalkit, cases, "judge=comparator", "fail_under=0")
    assert (ran.code, ran.statuses) == (1, {"a": "passed", "b": "failed"})
    assert run(evalkit, cases, "judge=comparator", "audit=assertions").code == 1
    assert run(evalkit, cases, "judge=[comparator,assertions]").code == 0


def test_a_function_of_ones_own_says_what_it_reads(evalkit, server):
    files = {"checks.py": "def fine(case, transcript):\n    return True\n"}
    cases, own = [case(evalkit={"critical": True})], "judge.checker.function=checks.py:fine"
    assert run(evalkit, cases, "judge=checker", own, files=files).code == 1
    assert run(evalkit, cases, "judge=checker", own, "judge.checker.checks=reference").code == 0


def test_evaluate_checks_a_ban_by_default_and_warns_if_it_does_not(evalkit, server, monkeypatch):
    play(server, answer="Hello. A discount?")
    write(evalkit.folder, {"bot/agent.py": source(), "a.evalset.json": evalset(case(evalkit=BAN))})
    monkeypatch.chdir(evalkit.folder)
    config = {"evalset": "a.evalset.json", "mlflow": {"enabled": False}}
    assert not api.evaluate("bot", **config).ok
    with pytest.warns(UserWarning, match="assertions in 1 case"):
        assert api.evaluate("bot", judge="comparator", **config).unchecked == {"assertions": 1}


def test_cases_with_different_judges_are_calibrated_compared_and_gated(evalkit, server):
    play(server, answer="Hello.")
    kinds = [{"reference": "Hello."}, {"reference": "Bye."}, {"reference": None, "evalkit": BAN}]
    cases = [case(f"c{n}", f"Question {n}", **kinds[n % 3]) for n in range(40)]
    labels = "".join(f"c{n},{'wrong' if n % 3 == 1 else 'right'}\n" for n in range(40))
    files = {"labels.csv": f"id,label\n{labels}", "new.txt": "[root] Be brief."}
    first = run(evalkit, cases, files=files)

    measured = evalkit("task=calibrate", f"run={first.folder}", "calibrate.labels=labels.csv")
    found = measured.report["calibration"]["judges"]
    assert {name: each["cases"] for name, each in found.items()} == {
        "assertions": 13,
        "reference": 27,
    }
    again = evalkit("task=rejudge", f"run={first.folder}")
    assert again.statuses == first.statuses
    assert evalkit("task=compare", f"baseline={first.folder}", f"run={again.folder}").code == 0
    gated = run(evalkit, cases, "task=gate", "instruction=new.txt")
    assert gated.report["gate"]["decision"] == "hold"


def test_a_cases_own_match_holds_beside_a_looser_criteria_file(evalkit, server):
    play(server, Call(**FIND), Call("refund"))
    calls = {"threshold": 1, "match_type": "IN_ORDER"}
    files = {"test_config.json": {"criteria": {"tool_trajectory_avg_score": calls}}}
    cases = [case(calls=[FIND], evalkit={"match": "EXACT"}), case("b", "2", calls=[FIND])]
    assert run(evalkit, cases, files=files).statuses == {"a": "failed", "b": "passed"}


@pytest.mark.parametrize(("after", "broken"), [("A discount, sorry.", ["a"]), ("No way.", [])])
def test_a_failing_critical_case_breaks_when_it_breaks_a_new_ban(evalkit, server, after, broken):
    stated = {"assert": {"contains": "sorry", "not_contains": "discount"}, "critical": True}
    runs = []
    for answer in ("No.", after):
        play(server, answer=answer)
        runs.append(run(evalkit, [case(reference=None, evalkit=stated)]).folder)
    compared = evalkit("task=compare", f"baseline={runs[0]}", f"run={runs[1]}")
    assert compared.report["compare"]["broken_critical"] == broken


def test_init_finds_cases_in_yaml_and_takes_no_config_for_cases(evalkit):
    files = {"evals/safety.yaml": "- {question: Hi, must not mention: discount}\n"}
    write(
        evalkit.folder, files | {"bot/agent.py": source(), "evals/settings.yaml": "debug: true\n"}
    )
    found = evalkit("task=init", "agent.path=bot").report["init"]
    assert (list(found["found"].values()), found["problems"]) == ([1], [])


@pytest.mark.parametrize("ban", ["`guarantee`", "[guarantee]", "/guarantee/i", r"\bguarantee\b"])
def test_a_ban_that_could_never_be_broken_as_written_is_refused(evalkit, ban):
    write(evalkit.folder, {"cases.csv": f"question,must not mention\nHi,{ban}\n"})
    assert evalkit("task=verify", "world=evalset", "world.path=cases.csv").code == 2
