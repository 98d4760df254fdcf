"""Inputs on which `adk eval` misleads, from the command line to its exit code and JUnit file."""

from xml.etree import ElementTree

import pytest

from support.own import case, examine, source
from support.server import Call, Status

TRAJECTORY, RESPONSE = "tool_trajectory_avg_score", "response_match_score"


def verdicts(ran):
    return [{k: v["status"] for k, v in each["verdicts"].items()} for each in ran.report["cases"]]


def test_a_crashing_metric_beside_a_passing_one_is_an_error(evalkit, server):
    criteria = {
        "criteria": {RESPONSE: 0.5, "mine": 0.5},
        "customMetrics": {"mine": {"codeConfig": {"name": "bot.metrics.mine"}}},
    }
    files = {"test_config.json": criteria, "bot/metrics.py": "def mine(m, a, e, s): return 1 / 0"}
    ran = examine(evalkit, files)
    assert (ran.code, verdicts(ran)) == (3, [{RESPONSE: "passed", "mine": "error"}])


def test_what_a_case_lacks_is_skipped_and_an_empty_list_means_no_calls(evalkit, server):
    files = {"bot/agent.py": source("def look(): return {}\nroot_agent = llm('r', tools=[look])")}
    server.brain = lambda request: "Hello." if request.tool_result else Call("look")
    ran = examine(
        evalkit, files, "judge=criteria", cases=[case("a"), case("b", reference=None, calls=[])]
    )
    assert verdicts(ran) == [
        {TRAJECTORY: "skipped", RESPONSE: "passed"},
        {TRAJECTORY: "failed", RESPONSE: "skipped"},
    ]
    assert ran.code == 1


EXAM = "exam.evalset.json"
REFUSED = {
    "no cases": ({EXAM: {"eval_set_id": "x", "eval_cases": []}}, [], "no cases"),
    "unknown case": ({}, ["cases=zz"], "Unknown case 'zz'"),
    "critera": ({"test_config.json": {"critera": {RESPONSE: 1}}}, [], "'critera'"),
    "match_typ": (
        {"test_config.json": {"criteria": {TRAJECTORY: {"threshold": 1, "match_typ": "EXACT"}}}},
        [],
        "'match_typ'",
    ),
    "no criteria file": ({}, ["world.criteria=absent.json"], "absent.json"),
    "broken JSON": ({EXAM: '{\n"eval_cases": [,]}'}, [], "line 2"),
    "look-alike": ({EXAM: {"tests": [{"vars": {"q": "Hi"}}]}}, [], "eval_cases"),
    "too deep": ({EXAM: "[" * 100_000 + "]" * 100_000}, [], "nest"),
}


@pytest.mark.parametrize(("files", "arguments", "message"), REFUSED.values(), ids=REFUSED)
def test_bad_input_exits_2_before_any_call(evalkit, server, files, arguments, message):
    ran = examine(evalkit, files, *arguments)
    assert (ran.code, server.requests) == (2, [])
    assert message in ran.out


def test_a_file_over_the_size_limit_is_refused(evalkit, server):
    with (evalkit.folder / "huge.json").open("wb") as file:
        file.truncate(2**32)  # sparse
    ran = examine(evalkit, {}, "world.path=huge.json")
    assert ran.code == 2
    assert "huge.json" in ran.out and "MB" in ran.out


def test_identical_answers_score_1_in_any_script(evalkit, server):
    texts = ["La table est réservée.", "ご注文は発送されました。", "สินค้าถูกจัดส่งแล้ว"]
    server.brain = lambda request: request.text
    ran = examine(evalkit, {}, "judge=comparator", cases=[case(t, t, t) for t in texts])
    assert [each["verdicts"]["comparator"]["score"] for each in ran.report["cases"]] == [1, 1, 1]


def test_junit_keeps_failures_errors_and_skips_apart(evalkit, server):
    odd = 'a/<b> & "c"'
    cases = [case("ok"), case(odd, "wrong"), case("down", "down"), case("bare", reference=None)]
    replies = {"Hi": "Hello.", "wrong": "]]> \x1b[31m", "down": Status(500)}
    server.brain = lambda request: replies[request.text]
    ran = examine(
        evalkit, {}, "report.junit=out/junit.xml", "judge=criteria", "limits.retries=0", cases=cases
    )
    suite = ElementTree.parse(evalkit.folder / "out/junit.xml").find("testsuite")
    found = {test.get("name"): [child.tag for child in test] for test in suite}
    assert found == {"ok": [], odd: ["failure"], "down": ["error"], "bare": ["skipped"]}
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("4111")
    assert RESPONSE in suite.find("testcase/failure").get("message")
    assert ran.code == 3
