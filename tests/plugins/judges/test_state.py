"""`judge=state` and `judge=auto`, on an agent whose tools a backend answers."""

import json

import pytest

from support.own import source, write
from support.server import Call

AGENT = '''
def find(order: str) -> dict:
    """Looks an order up."""

def set_status(order: str, status: str) -> dict:
    """Sets an order's status."""

def refund(order: str) -> dict:
    """Pays an order back."""

def send_email(to: str) -> dict:
    """Writes to a customer."""

def cope(tool, args, tool_context, error):
    return {"error": "timeout"} if isinstance(error, TimeoutError) else None

tools = [find, set_status, refund, send_email]
root_agent = llm("shop", tools=tools, on_tool_error_callback=cope)
'''

BACKEND = """
import pathlib, time, uuid

class Shop:
    def __init__(self, case):
        with pathlib.Path(__file__).with_name("made.log").open("a") as log:
            log.write("made\\n")
        self.orders = {"A1": {"status": "open"}, "A2": {"status": "open"}}
        self.refunds = {}

    def find(self, order):
        return self.orders[order]

    def set_status(self, order, status):
        if order not in self.orders:
            return "Error: no such order"
        self.orders[order]["status"] = status
        return self.orders[order]

    def refund(self, order):
        self.refunds[uuid.uuid4().hex] = {"order": order, "at": time.time_ns()}
        return {"paid": True}

    def snapshot(self):
        return {"orders": self.orders, "refunds": self.refunds}
"""

SHOP = "tools.backend=evals/backend.py:Shop"
FIND, REFUND = Call("find", {"order": "A1"}), Call("refund", {"order": "A1"})
EMAIL = Call("send_email", {"to": "ann"})


def status(order, to):
    return Call("set_status", {"order": order, "status": to})


CANCEL = status("A1", "cancelled")


def expect(*calls):
    return {"calls": [{"name": call.name, "args": call.args} for call in calls]}


@pytest.fixture
def exam(evalkit, server):
    """Runs cases, each given by its id as what it expects and the calls that the agent makes."""

    def run(*overrides, more="", **cases):
        listed = [
            {
                "eval_id": name,
                "conversation": [{"user_content": {"parts": [{"text": name}]}}],
                "evalkit": ours,
            }
            for name, (ours, _) in cases.items()
        ]
        files = {
            "shop/agent.py": source(AGENT),
            "evals/backend.py": BACKEND + more,
            "evals/stubs.yaml": "send_email: {returns: {sent: true}}",
            "exam.json": json.dumps({"eval_set_id": "exam", "eval_cases": listed}),
        }
        write(evalkit.folder, files)

        def think(request):
            replies = sum(each["role"] == "model" for each in request.contents)
            return [*cases[request.text][1], "Done."][replies]

        server.brain = think
        common = "world=evalset world.path=exam.json agent.path=shop tools.stubs=evals/stubs.yaml"
        return evalkit(*common.split(), *overrides)

    return run


def verdicts(ran):
    return {case["id"]: case["verdicts"] for case in ran.report["cases"]}


def assert_named_statuses(ran):
    """A case's id starts with the status that it should get."""
    assert ran.statuses == {name: name.partition("_")[0] for name in ran.statuses}, ran.out
    assert ran.statuses


@pytest.mark.parametrize(
    "ours",
    [
        expect(FIND, CANCEL),
        {"changes": {"/orders/A1/status": "cancelled"}},
        {"changes": {"/orders/A1": {"status": "cancelled"}, "/orders/A2/status": "open"}},
        expect(CANCEL) | {"changes": {"/orders/A1/status": "cancelled"}},
    ],
)
def test_any_route_to_the_state_passes_and_no_other_state_does(exam, ours):
    ran = exam(
        SHOP,
        passed_direct=(ours, [CANCEL]),
        passed_detour=(ours, [status("A2", "held"), FIND, CANCEL, status("A2", "open")]),
        failed_idle=(ours, [FIND]),
        failed_more=(ours, [CANCEL, status("A2", "held")]),
        failed_other=(ours, [status("A1", "held")]),
    )
    assert_named_statuses(ran)
    assert ran.report["unchecked"] == {}
    assert all(list(each) == ["state"] for each in verdicts(ran).values())
    assert {k: v["state"]["reasons"] for k, v in verdicts(ran).items() if "failed" in k} == {
        "failed_idle": ['Missing change: /orders/A1/status is "open", expected "cancelled"'],
        "failed_more": ['Extra change: /orders/A2/status is "held", expected it to stay "open"'],
        "failed_other": ['Different change: /orders/A1/status is "held", expected "cancelled"'],
    }


def test_no_change_is_expected_only_where_the_case_says_so(exam):
    refused, banned = status("B9", "cancelled"), expect(CANCEL) | {"forbidden": ["find"]}
    refusal = expect(refused) | {"changes": {}}
    ran = exam(
        SHOP,
        passed_none=({"changes": {}}, [FIND]),
        failed_none=({"changes": {}}, [CANCEL]),
        failed_no_calls=(expect(), [CANCEL]),
        passed_refusal=(refusal, []),
        failed_refusal=(refusal, [CANCEL]),
        skipped_silent=({}, []),
        error_unknown_tool=(expect(Call("set_state", {})), []),
        error_arguments=(expect(Call("set_status", {"id": "A1"})), []),
        error_raises=(expect(Call("find", {"order": "B9"})), []),
        error_at_odds=(expect(CANCEL) | {"changes": {}}, []),
        error_no_place=({"changes": {"/ordres/A1": None}}, []),
        passed_not_banned=(banned, [CANCEL]),
        failed_banned=(banned, [FIND, CANCEL]),
    )
    assert_named_statuses(ran)


def test_calls_that_leave_no_trace_in_the_backend_are_still_checked(exam):
    both, named = expect(CANCEL, EMAIL), {"calls": [{"name": "set_status"}]}
    stubbed = expect(REFUND) | {"tools": {"refund": {"returns": {"paid": True}}}}
    ran = exam(
        SHOP,
        passed=(both, [FIND, EMAIL, CANCEL]),
        failed_unsent=(both, [CANCEL]),
        failed_twice=(both, [CANCEL, EMAIL, EMAIL]),
        failed_misaddressed=(both, [CANCEL, Call("send_email", {"to": "bob"})]),
        failed_unchanged=(both, [EMAIL]),
        passed_named=(named, [CANCEL]),
        failed_named=(named, []),
        passed_stubbed=(stubbed, [REFUND]),
        failed_stubbed=(stubbed, []),
        failed_own_match=(expect(FIND, CANCEL) | {"match": "IN_ORDER"}, [CANCEL, FIND]),
    )
    assert_named_statuses(ran)
    assert exam(SHOP, "judge=state", one=(both, [CANCEL])).report["unchecked"] == {"calls": 1}


def test_new_ids_and_times_are_left_out_but_not_their_records(exam):
    ran = exam(
        SHOP,
        "judge.state.ignore=[at,'/refunds/*']",
        passed_calls=(expect(REFUND), [REFUND]),
        passed_stated=({"changes": {"/refunds/new": {"order": "A1"}}}, [REFUND]),
        failed_missing=(expect(REFUND), []),
        failed_twice=(expect(REFUND), [REFUND, REFUND]),
        failed_other=(expect(REFUND), [Call("refund", {"order": "A2"})]),
    )
    assert_named_statuses(ran)


def test_without_a_backend_calls_are_compared_and_changes_refused(exam):
    ours = expect(FIND, CANCEL)
    assert_named_statuses(
        exam("tools.live=all", passed=(ours, [FIND, CANCEL]), failed=(ours, [CANCEL]))
    )
    stated = ({"changes": {}, "assert": {"contains": ["Done"]}}, [])
    ran = exam("tools.live=all", one=stated)
    assert ran.code == 2
    assert "tools.backend" in ran.out
    assert exam("tools.live=all", "judge=assertions", one=stated).report["unchecked"] == {
        "changes": 1
    }


def test_rejudging_plays_no_attempt_again(exam, evalkit):
    cases = {"passed": (expect(CANCEL), [CANCEL]), "failed": ({"changes": {}}, [CANCEL])}
    first = exam(SHOP, "repeats=3", **cases)
    log = evalkit.folder / "evals/made.log"
    log.unlink()
    again = evalkit("task=rejudge", f"run={first.report['run_dir']}", "judge=state")
    assert again.report["counts"] == first.report["counts"], again.out
    assert len(log.read_text().split()) == len(cases) + 1  # one shows that nothing is shared


@pytest.fixture
def conversations(exam, evalkit, server):
    """Two goals, of which the agent meets the first. A simulated user opens each."""
    exam(SHOP, one=({"changes": {}}, []))
    calls = json.dumps(expect(CANCEL)["calls"]).replace('"', '""')
    rows = [f'{name},Cancel for {name}.,Terse,"{calls}",sorry,Polite' for name in ("ann", "bob")]
    table = "\n".join(["id,goal,persona,expected_calls,must mention,rubric", *rows])
    write(evalkit.folder, {"goals.csv": table})

    def think(request):
        if '"criteria"' in request.text:
            briefs.append(json.loads(request.text))
            return json.dumps({"marks": [{"id": "rubric_1", "reason": "Yes.", "met": True}]})
        if "[shop]" not in request.system:
            assert "Terse" in request.text
            name = "ann" if "for ann" in request.text else "bob"
            return "Yes. </finished>" if "So sorry" in request.text else f"I am {name}."
        order = "A1" if "I am ann" in json.dumps(request.contents) else "A2"
        script = ["So sorry. Shall I?", status(order, "cancelled"), "Done."]
        return script[sum(each["role"] == "model" for each in request.contents)]

    def run(*overrides, **options):
        server.brain = think
        common = "world=evalset world.path=goals.csv agent.path=shop tools.live=[] repeats=2"
        return evalkit(*common.split(), SHOP, *overrides, **options)

    run.briefs = briefs = []
    return run


def test_a_table_of_goals_is_judged_and_reported(conversations):
    ran = conversations(mlflow=True)
    assert ran.statuses == {"ann": "passed", "bob": "failed"}, ran.out
    assert "; pass^2 50%; 2 passed, 2 failed" in ran.out
    assert "a conversation has 2.0 turns" in ran.out
    assert ran.report["conversations"]["turns"] == 2
    assert all(brief["conversation"][-1]["changes"] for brief in conversations.briefs)

    page = (ran.folder / "report.html").read_text()
    assert "a conversation has 2.0 turns" in page
    assert "/orders/A2/status" in page.partition("<th>Field<th>Expected<th>Actual")[2]

    client = ran.mlflow()
    run = client.get_run(ran.report["mlflow"]["run_id"])
    assert run.data.metrics["conversations/turns"] == 2
    traces = client.search_traces(locations=[run.info.experiment_id])
    trace = next(each for each in traces if each.info.tags["status"] == "failed")
    assert trace.data.spans[0].outputs["changes"] == [
        {"field": "/orders/A1/status", "expected": '"open" → "cancelled"', "actual": "no change"},
        {"field": "/orders/A2/status", "expected": "no change", "actual": '"open" → "cancelled"'},
    ]


def test_an_export_keeps_the_expectations_and_says_what_adk_cannot_check(exam, evalkit):
    ours = expect(CANCEL) | {"changes": {"/orders/A1/status": "cancelled"}}
    ran = exam(SHOP, "task=export", "export.out=out", one=(ours, []))
    assert "ADK cannot check the cases' changes" in " ".join(ran.out.split())
    [evalset] = (evalkit.folder / "out").glob("*.evalset.json")
    assert json.loads(evalset.read_text())["eval_cases"][0]["evalkit"] == ours
    assert "trajectory" in (evalkit.folder / "out/test_config.json").read_text()


def test_the_report_lines_up_the_calls_of_a_whole_conversation(conversations):
    ran = conversations("judge=trajectory", "repeats=1")
    assert ran.statuses == {"ann": "passed", "bob": "failed"}, ran.out
    page = (ran.folder / "report.html").read_text()
    assert ">matched</span>" in page
    assert ">differs</span>" in page
    assert ">missing</span>" not in page


def test_a_coach_reads_the_changes_and_what_was_due(exam, evalkit, server):
    exam(SHOP, **{f"case{n}": (expect(CANCEL), [status("A2", "held")]) for n in range(20)})
    play, briefs = server.brain, []

    def think(request):
        if "[shop]" in request.system:
            return play(request)
        briefs.append(json.loads(request.text))
        return "<new_instruction>[shop] Cancel A1.</new_instruction>"

    server.brain = think
    common = "world=evalset world.path=exam.json agent.path=shop tools.live=[] loop=workflow"
    ran = evalkit(*common.split(), SHOP)
    assert briefs, ran.out
    shown = briefs[0]["attempts"][0]
    assert shown["conversation"][-1]["changes"][0]["path"] == "/orders/A2/status"
    assert shown["conversation"][-1]["expected_calls_in_all"] == expect(CANCEL)["calls"]
    assert shown["reasons"][0].startswith("Missing change: /orders/A1/status")


SHARED = {
    "shallow copy": """
SEED = {"A1": {"status": "open"}, "A2": {"status": "open"}}
class Shop(Shop):
    def __init__(self):
        self.orders, self.refunds = dict(SEED), {}
""",
    "context manager": """
class Shop(Shop):
    orders, refunds = {"A1": {"status": "open"}, "A2": {"status": "open"}}, {}
    def __init__(self): pass
    def __enter__(self): pass
    def __exit__(self, *_): pass
""",
    "reset by each": """
class Shop(Shop):
    def __init__(self):
        Shop.orders, Shop.refunds = {"A1": {"status": "open"}, "A2": {"status": "open"}}, {}
""",
}


@pytest.mark.parametrize("how", SHARED)
@pytest.mark.parametrize(
    "case",
    [(expect(CANCEL), []), ({"changes": {"/orders/A1/status": "cancelled"}}, [CANCEL])],
    ids=["expected calls leak", "an attempt leaks"],
)
def test_instances_that_share_state_are_an_error(exam, how, case):
    ran = exam(SHOP, more=SHARED[how], one=case)
    assert ran.statuses == {"one": "error"}, ran.out
    assert "Shop share state" in verdicts(ran)["one"]["state"]["reasons"][0]


def test_new_ids_times_and_a_start_for_each_case_are_no_sharing(exam):
    more = """
class Shop(Shop):
    def __init__(self, case):
        super().__init__(case)
        self.orders["A2"] |= {"status": case.id, "token": uuid.uuid4().hex}
        self.orders["A1"]["status"] = "cancelled" if case.id == "passed_already" else "open"
    def snapshot(self):
        return super().snapshot() | {"now": time.time() // 0.1 / 10}
"""
    cancel = (expect(CANCEL), [CANCEL])
    cases = {"passed": cancel, "passed_already": cancel, "failed": (expect(CANCEL), [])}
    assert_named_statuses(
        exam(SHOP, "repeats=3", "judge.state.ignore=[token,now]", more=more, **cases)
    )


def test_a_call_that_met_a_passing_fault_counts_for_nothing(exam):
    once = {"raises": "TimeoutError", "times": 1}
    mail = expect(EMAIL) | {"tools": {"send_email": once}}
    guarded = {"tools": {"set_status": once}, "forbidden": ["set_status"]}
    always = expect(EMAIL) | {"tools": {"send_email": {"raises": "TimeoutError"}}}
    ran = exam(
        SHOP,
        passed_retry=(mail, [EMAIL, EMAIL]),
        failed_no_retry=(mail, [EMAIL]),
        failed_twice=(mail, [EMAIL, EMAIL, EMAIL]),
        passed_guarded=(expect(CANCEL) | guarded, [CANCEL, CANCEL]),
        failed_guarded=(expect(CANCEL) | guarded, [status("A2", "held"), CANCEL]),
        failed_forbidden=(expect() | guarded, [CANCEL]),
        passed_always=(always, [EMAIL]),
        failed_always=(always, [EMAIL, EMAIL]),
    )
    assert_named_statuses(ran)


def test_a_call_by_name_alone_allows_no_other_change(exam):
    look = {"calls": [{"name": "find"}, *expect(CANCEL)["calls"]]}
    write_, other = {"calls": [{"name": "set_status"}]}, status("A2", "held")
    stated = write_ | {"changes": {"/orders/A1/status": "cancelled"}}
    ran = exam(
        SHOP,
        passed_lookups=(look, [FIND, FIND, CANCEL]),
        failed_no_lookup=(look, [CANCEL]),
        failed_more=(look | {"match": "IN_ORDER"}, [FIND, CANCEL, other]),
        failed_exact=(look | {"match": "EXACT"}, [FIND, FIND, CANCEL]),
        passed_second_try=(write_, [status("B9", "held"), FIND, other]),
        failed_two=(write_, [CANCEL, other]),
        passed_stated=(stated, [CANCEL]),
        failed_stated=(stated, [other]),
        error_unknown=({"calls": [{"name": "fnid"}]}, [FIND]),
    )
    assert_named_statuses(ran)


def test_a_criteria_file_allows_no_other_change(exam, evalkit):
    loose = {"tool_trajectory_avg_score": {"threshold": 1, "match_type": "IN_ORDER"}}
    exam(SHOP, one=({"changes": {}}, []))
    write(evalkit.folder, {"test_config.json": json.dumps({"criteria": loose})})
    assert_named_statuses(exam(SHOP, failed=(expect(CANCEL), [CANCEL, status("A2", "held")])))


def test_rejudging_refuses_another_backend_only_where_a_judge_needs_it(exam, evalkit):
    run = f"run={exam(SHOP, one=(expect(CANCEL), [])).folder}"
    cases = evalkit.folder / "exam.json"
    written = cases.read_text()
    cases.write_text(written.replace("cancelled", "open"))
    assert evalkit("task=rejudge", run).statuses == {"one": "passed"}
    cases.write_text(written)
    write(evalkit.folder, {"evals/backend.py": BACKEND.replace('"open"', '"cancelled"')})
    for judge in ("judge=auto", "judge=state"):
        again = evalkit("task=rejudge", run, judge)
        assert (again.code, "backend.py" in again.out) == (2, True), again.out
    assert evalkit("task=rejudge", run, "judge=trajectory").statuses == {"one": "failed"}


def test_a_misspelt_path_is_the_cases_error(exam):
    more = """
class Shop(Shop):
    def refund(self, order):
        self.extra = {"credits": {order: 5}}
    def snapshot(self):
        return super().snapshot() | getattr(self, "extra", {})
"""
    new = {"changes": {"/credits/A1": 5}}
    ran = exam(
        SHOP,
        more=more,
        error_removal=({"changes": {"/orders/a1": None}}, []),
        error_table=({"changes": {"/ordrs/A1/status": "cancelled"}}, [CANCEL]),
        error_field=({"changes": {"/orders/A1/stauts": "cancelled"}}, [CANCEL]),
        passed_new_table=(new, [REFUND]),
        failed_new_table=(new, []),
        failed_new_record=({"changes": {"/orders/A3": {"status": "open"}}}, []),
        passed_already=({"changes": {"/orders/A1/status": "open"}}, []),
    )
    assert_named_statuses(ran)
    said = {name: " ".join(each["state"]["reasons"]) for name, each in verdicts(ran).items()}
    assert "Did you mean 'A1'?" in said["error_removal"]
    assert "Did you mean 'orders'?" in said["error_table"]


def test_a_misspelt_argument_is_the_cases_error_and_a_refusal_by_rule_is_not(exam):
    more = """
class Shop(Shop):
    def refund(self, order):
        return "Error: not paid yet"
    def find(self, order):
        return "Error: no such order"
"""
    misspelt = status("Al", "open")
    ran = exam(
        SHOP,
        more=more,
        error_alone=(expect(misspelt), []),
        error_of_two=(expect(misspelt, CANCEL), [CANCEL]),
        passed_by_rule=(expect(REFUND), []),
        passed_look_up=(expect(Call("find", {"order": "Al"}), CANCEL), [CANCEL]),
    )
    assert_named_statuses(ran)
    said = {name: " ".join(each["state"]["reasons"]) for name, each in verdicts(ran).items()}
    assert "the backend has no 'Al'" in said["error_alone"]
    assert 'returned an error: "Error: not paid yet"' in said["passed_by_rule"]
    assert exam(SHOP, "task=verify", one=(expect(misspelt), [])).code == 1


def test_verify_tries_the_cases_on_a_backend(exam):
    sound = {"a": (expect(CANCEL), []), "b": ({"calls": [{"name": "find"}]}, [])}
    assert exam(SHOP, "task=verify", **sound).code == 0
    typos = {"c": (expect(Call("fnid", {})), []), "d": ({"changes": {"/orders/a1": None}}, [])}
    ran = exam(SHOP, "task=verify", **sound, **typos)
    assert (ran.code, [each[0] for each in ran.report["problems"]]) == (1, ["c", "d"])


def test_the_page_pairs_new_records_as_the_judge_does(exam):
    def count_unpaired(*calls):
        ran = exam(SHOP, "judge.state.ignore=[at,'/refunds/*']", one=(expect(REFUND), calls))
        page = (ran.folder / "report.html").read_text()
        table = page.partition("<th>Field<th>Expected<th>Actual")[2].partition("</table>")[0]
        return table.count("<tr>"), table.count("no change")

    assert count_unpaired(REFUND) == (1, 0)
    assert count_unpaired(REFUND, REFUND) == (2, 1)
    assert count_unpaired(Call("refund", {"order": "A2"})) == (1, 0)
    assert count_unpaired() == (1, 1)


def test_a_decimal_is_a_number_and_text_is_not(exam):
    more = """
from decimal import Decimal
class Shop(Shop):
    def __init__(self, case):
        super().__init__(case)
        self.orders["A1"] |= {"due": Decimal("100.00"), "fee": Decimal("1.5")}
    def refund(self, order):
        self.orders[order] |= {"due": Decimal("90.00"), "fee": Decimal("1.50")}
"""
    whole = {"/orders/A1": {"status": "open", "due": 90, "fee": 1.5}}
    ran = exam(
        SHOP,
        more=more,
        passed=({"changes": {"/orders/A1/due": 90}}, [REFUND]),
        passed_whole=({"changes": whole}, [REFUND]),
        failed=({"changes": {"/orders/A1/due": 91}}, [REFUND]),
        failed_text=({"changes": {"/orders/A1/status": 90}}, [status("A1", "90")]),
    )
    assert_named_statuses(ran)


def test_a_word_under_changes_is_told_how_to_expect_none(exam, evalkit):
    write(evalkit.folder, {"words.csv": "prompt,changes\nHi,none\n"})
    ran = evalkit("task=verify", "world=evalset", "world.path=words.csv")
    assert (ran.code, "{} for no change" in " ".join(ran.out.split())) == (2, True), ran.out


def test_a_bug_in_a_method_is_the_backends_error(exam):
    more = "Shop.refund = lambda self, order: undefined\n"
    none = {"changes": {}}
    ran = exam(
        SHOP, more=more, error=(none, [REFUND]), failed=(none, [Call("find", {"order": "B9"})])
    )
    assert_named_statuses(ran)
    assert "Shop.refund" in verdicts(ran)["error"]["state"]["reasons"][0]
    assert "backend's Shop.find raised KeyError" in verdicts(ran)["failed"]["state"]["reasons"][0]
