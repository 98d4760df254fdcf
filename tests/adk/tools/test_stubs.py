"""What answers a call, and what the agent's own code still does around it."""

import json

import pytest

from evalkit.mlflow.traces import trace_of
from evalkit.store.folder import RunFolder
from support.own import examine, write
from support.tools import by_case, flat, marks, results, sit, step, tool_case

SHOP = "root_agent = llm('root', tools=[find, refund])"
FILE = """
find:
  - when: {order: 2026-01-31}
    returns: dated
  - returns: {status: from the file}
refund:
"""


@pytest.mark.oldest_adk
def test_the_order_of_answers_and_their_marks_in_reports(evalkit, server):
    own = [{"when": {"order": "A"}, "returns": {"status": "own"}, "state": {"seen": "A"}}]
    orders = ["A", "B", "B", "B", "C", "2026-01-31"]
    case = tool_case(
        "a",
        *(step("find", order=order) for order in orders),
        step("refund", order="A"),
        calls=[{"name": "find", "args": {"order": order}} for order in "ABB"],
        recorded=[{"name": "find", "response": {"status": n}} for n in range(3)],
        tools={"find": own},
    )
    arguments = ("tools.stubs=tools.yaml", "tools.recorded=true", "tools.live=refund")
    ran = sit(evalkit, server, SHOP, [case], *arguments, files={"tools.yaml": FILE})
    told = by_case(ran)["a"]
    assert results(told) == [
        ({"status": "own"}, "stub"),
        *[({"status": n}, "recording") for n in (1, 2, 2)],
        ({"status": "from the file"}, "stub"),
        ({"result": "dated"}, "stub"),
        ({"refunded": "really"}, None),
    ]
    assert (marks(evalkit), told.state) == (["refund A"], {"seen": "A"})
    first, *_, last = ran.report["cases"][0]["tool_calls"]
    assert (first["stubbed"], "stubbed" in last) == ("stub", False)
    assert "without their tool: 6 of 7 (3 stubbed, 3 from recordings)." in flat(ran.out)
    page = (ran.folder / "report.html").read_text()
    assert page.count('<span class="tag">recording</span>') == 3
    assert "without their tool: 6 of 7" in page
    history = RunFolder(ran.folder).history()
    [attempt] = history.attempts(history.main)
    trace = trace_of(attempt, "0", "run", simulated=False)
    spans = [
        span.attributes.get("stubbed") for span in trace.data.spans if span.span_type == "TOOL"
    ]
    assert (spans, trace.info.tags["stubbed"]) == ([mark for _, mark in results(told)], "true")


def test_mock_tool_output_is_served_or_said_to_be_unused(evalkit, server):
    call = {"tool_name": "find", "tool_input": {"order": "A"}, "mock_tool_output": "shipped"}
    files = {"old.test.json": [{"query": step("find", order="A"), "expected_tool_use": [call]}]}
    ran = sit(evalkit, server, SHOP, [], "world.path=old.test.json", files=files)
    assert "tools.recorded=true would use them" in flat(ran.out)
    assert marks(evalkit) == ["find A"]
    ran = evalkit(f"run={ran.folder}", "tools.recorded=true")
    assert [*map(results, by_case(ran).values())] == [[({"result": "shipped"}, "recording")]]
    assert marks(evalkit) == []


@pytest.mark.oldest_adk
def test_a_stub_replaces_only_the_body(evalkit, server):
    body = """
def guard(tool, args, tool_context):
    if args.get("amount", 0) > 100:
        return {"error": "over the limit"}

def stamp(tool, args, tool_context, tool_response):
    tool_response["stamps"] = tool_response.get("stamps", 0) + 1

def excuse(tool, args, tool_context, error):
    return {"sorry": str(error)} if tool.name == "refund" else None

root_agent = llm("root", tools=[find, refund], before_tool_callback=guard,
                 after_tool_callback=stamp, on_tool_error_callback=excuse)
"""
    stubs = {
        "refund": [{"when": {"order": "X"}, "raises": "card declined"}, {"returns": {"ok": True}}],
        "find": {"raises": "no such order"},
    }
    steps = {
        "guarded": [step("refund", order="A", amount=500)],
        "twice": [step("refund", order="A")] * 2,
        "handled": [step("refund", order="X")],
        "malformed": [step("refund", amount=5)],
        "unhandled": [step("find", order="A")],
    }
    cases = [tool_case(name, *each, tools=stubs) for name, each in steps.items()]
    told = by_case(sit(evalkit, server, body, cases))
    assert marks(evalkit) == []
    assert results(told["guarded"]) == [({"error": "over the limit", "stamps": 1}, None)]
    assert results(told["twice"]) == [({"ok": True, "stamps": 1}, "stub")] * 2
    assert results(told["handled"]) == [({"sorry": "card declined", "stamps": 1}, "stub")]
    [(answer, stubbed)] = results(told["malformed"])
    assert ("mandatory input parameters" in answer["error"], stubbed) == (True, None)
    assert "StubError: no such order (tool find" in told["unhandled"].fault


def test_a_forbidden_tool_that_is_expected_lacks_only_its_stub(evalkit, server):
    expected = [{"name": "refund", "args": {"order": "A"}}]
    cases = [
        tool_case("expected", step("refund", order="A"), calls=expected),
        tool_case("another order", step("refund", order="B"), calls=expected),
    ]
    ran = sit(evalkit, server, SHOP, cases, "tools.live=[]", "judge.trajectory.forbidden=refund")
    assert ran.statuses == {"expected": "error", "another order": "failed"}
    assert ran.report["judges"]["trajectory"]["counts"] == {"forbidden_calls": 1}
    assert "resume=" not in ran.out  # which would refuse the new stub


@pytest.mark.parametrize(
    ("stubs", "arguments", "message"),
    [
        ("refnud: {returns: 1}", [], "names the tool 'refnud', which the agent does not have. Did"),
        ("aide: {returns: 1}", [], "transfers and AgentTools always run"),
        ("find: {status: late}", [], "unknown key 'status'"),
        ("find: {when: {order: A}}", [], "needs either 'returns' or 'raises'"),
        ("find: [{returns: 1}, {returns: 2}]", [], "would never be used"),
        ("find: {returns: !!float .nan}", [], "something that JSON cannot"),
        ("- find", [], "expected stubs by tool name"),
        ("", ["tools.live=[fnd]"], "tools.live names the tool 'fnd'"),
        ("", ["tools.stubs=gone.yaml"], "gone.yaml"),
        ("", ["tools.confirm=yes"], "approve, reject"),
        ("", ["tools.backend_errors=[CrmDwn]"], "no exception class"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(evalkit, server, stubs, arguments, message):
    body = "root_agent = llm('root', tools=[find, refund, AgentTool(llm('aide'))])"
    cases, files = [tool_case("a", step("refund", order="A"))], {"tools.yaml": stubs or "{}"}
    ran = sit(evalkit, server, body, cases, "tools.stubs=tools.yaml", *arguments, files=files)
    assert (ran.code, server.requests, marks(evalkit)) == (2, [], [])
    assert message in flat(ran.out)


def test_resume_refuses_other_answers_and_takes_another_live_list(evalkit, server):
    recorded = [{"name": "find", "response": {"status": "late"}}]
    case = tool_case("a", step("find", order="A"), step("refund", order="A"), recorded=recorded)
    files = {"tools.yaml": "find: {returns: 1}"}
    bare = sit(evalkit, server, SHOP, [case], "tools.live=[]", files=files)
    assert "its stubs changed" in flat(
        evalkit(f"resume={bare.folder}", "tools.stubs=tools.yaml").out
    )
    assert "tools.confirm changed" in flat(
        evalkit(f"resume={bare.folder}", "tools.confirm=approve").out
    )

    first = evalkit(f"run={bare.folder}", "tools.stubs=tools.yaml", "tools.recorded=true")
    assert (first.statuses, marks(evalkit)) == ({"a": "error"}, [])
    write(evalkit.folder, {"tools.yaml": "find: {returns: 2}"})
    assert "its stubs changed" in flat(evalkit(f"resume={first.folder}").out)
    write(evalkit.folder, {"tools.yaml": "# The same.\nfind:\n  returns: 1"})
    exam = evalkit.folder / "exam.evalset.json"
    exam.write_text(exam.read_text().replace("late", "lost"))
    assert "recorded tool responses changed" in flat(evalkit(f"resume={first.folder}").out)
    exam.write_text(exam.read_text().replace("lost", "late"))
    assert evalkit(f"resume={first.folder}", "tools.live=[refund]").statuses == {"a": "passed"}
    assert marks(evalkit) == ["refund A"]


def test_an_earlier_run_does_not_lift_todays_limit_and_compare_sees_other_stubs(evalkit, server):
    cases = [tool_case("a", step("find", order="A")), tool_case("b", step("refund", order="A"))]
    files = {"tools.yaml": "find: {returns: 1}"}
    first = sit(evalkit, server, SHOP, cases, "tools.stubs=tools.yaml", files=files)
    assert marks(evalkit) == ["refund A"]
    write(evalkit.folder, {"evalkit.yaml": "tools: {live: []}", "tools.yaml": "find: {returns: 2}"})
    again = evalkit(f"run={first.folder}")
    assert (again.statuses, marks(evalkit)) == ({"a": "passed", "b": "error"}, [])
    compared = evalkit("task=compare", f"run={again.folder}", f"baseline={first.folder}")
    assert "tools.stubs_digest" in compared.out


@pytest.mark.oldest_adk
def test_a_backend_that_is_down_is_an_error_even_where_the_agent_copes(evalkit, server):
    body = """
import evalkit, httpx

class CrmDown(Exception):
    pass

def crm(how: str):
    if how == "wrapped":
        raise RuntimeError("no luck") from httpx.ConnectTimeout("slow")
    raise {"public": evalkit.BackendDown, "listed": CrmDown, "bug": KeyError}[how]("503")

def cope(tool, args, tool_context, error):
    return {"sorry": True} if args["how"] == "public" else None

root_agent = llm("root", tools=[crm], on_tool_error_callback=cope)
"""
    cases = [tool_case(how, step("crm", how=how)) for how in ("public", "listed", "wrapped", "bug")]
    ran = sit(evalkit, server, body, cases, "tools.backend_errors=[CrmDown,httpx.TransportError]")
    assert ran.statuses == dict.fromkeys(("public", "listed", "wrapped"), "error") | {
        "bug": "failed"
    }
    assert by_case(ran)["public"].error == "A backend is down (tool crm): BackendDown: 503"
    assert "resume=" in ran.out


def test_loops_the_gate_and_the_doctor_run_no_tool(evalkit, server):
    cases = [
        tool_case(f"c{n}", step("refund", order=str(n)), calls=[{"name": "find", "args": {}}])
        for n in range(24)
    ]
    files = {"tools.json": json.dumps({"refund": {"returns": 1}}), "new.txt": "[root] Look first."}
    keys = ("tools.stubs=tools.json", "tools.live=[]")
    for task in (
        ["loop=gepa", "loop.budget=24"],
        ["task=gate", "instruction=new.txt"],
        ["task=doctor"],
    ):
        before = len(server.requests)
        ran = sit(evalkit, server, SHOP, cases, *keys, *task, files=files)
        assert (ran.code in (0, 1), marks(evalkit)) == (True, []), ran.out
        assert "No tool may really run." in ran.out
        assert len(server.requests) > before


def test_an_export_says_what_adk_will_not_apply(evalkit, server):
    cases = [tool_case("a", tools={"refund": {"returns": 1}}, confirm="reject")]
    ran = sit(evalkit, server, SHOP, cases, "task=export", "export.out=out", "tools.live=[]")
    caveat = (
        "do not apply tools.live, the cases' stubs, the answers to confirmations. "
        "There, every tool really runs."
    )
    assert caveat in flat(ran.out)
    assert caveat in (evalkit.folder / "out/cases.evalset.json").read_text()


def test_traffic_is_refused_while_tools_may_not_run(evalkit, server):
    keys = ("task=traffic", f"traffic.url={server.url}", "tools.live=[]")
    ran = examine(evalkit, None, *keys)
    assert (ran.code, "add tools.live=all" in flat(ran.out)) == (2, True), ran.out
