import json

import pytest
from markdown_it import MarkdownIt

from evalkit.store.folder import RunFolder
from evalkit.store.run_ref import RunRef
from support.school import School
from support.server import Status, simulating

STRICT = "compare.fail_on_regression=true"
AGENT = """
from google.adk.agents import LlmAgent
root_agent = LlmAgent(name="clerk", model="gemini-clerk", instruction="Answer.")
"""


@pytest.fixture
def compare(evalkit):
    def compared(baseline, run, *arguments):
        return evalkit(
            "task=compare", f"baseline={baseline.folder}", f"run={run.folder}", *arguments
        )

    return compared


def rows(ran):
    return {(row["judge"], row["name"]): row for row in ran.report["compare"]["rows"]}


def test_an_improvement_and_the_same_pair_as_a_regression(evalkit, compare):
    draft, careful = evalkit("instruction=draft"), evalkit("instruction=careful")
    failed = [name for name, status in draft.statuses.items() if status == "failed"]

    better = compare(draft, careful, STRICT)
    found = better.report["compare"]
    assert (better.code, found["fixed"], found["broken"]) == (0, failed, [])
    assert rows(better)[None, "pass_rate"]["change"]["p_higher"] == 0.5 ** len(failed)
    assert rows(better)["checker", "hungry_seats"]["significant"] == "better"
    assert found["config"] == {"instruction": ["draft", "careful"]}
    assert "+1. Diet" in found["instruction_diff"] and "+ 1. Diet" in better.out
    assert found["run"]["usage"]["calls"] == 8
    assert better.report["model"]["simulated"] and "Both runs are simulated" in better.out
    assert found["finding"] == "better" and found["headline"] in better.out

    worse = compare(careful, draft)
    assert (worse.code, worse.report["compare"]["broken"]) == (0, failed)
    assert "went hungry" in worse.out
    assert compare(careful, draft, STRICT).code == 1
    few = compare(careful, draft, STRICT, "cases=[p1,p2]")
    assert not any(row["significant"] for row in rows(few).values())
    assert few.code == 1 and "hungry seats rose from 0" in few.out


def test_a_fall_that_could_be_chance_is_no_regression(evalkit, server, compare):
    school = School(evalkit, server)
    server.brain = lambda request: "yes"
    old = school.run()
    server.brain = lambda request: "no" if request.text == "val alpha" else "yes"
    ran = compare(old, school.run(), STRICT)
    assert (ran.code, ran.report["compare"]["broken"]) == (0, ["val-alpha"])


def test_an_audit_catches_what_the_judge_misses(evalkit, compare):
    judges = ("judge=comparator", "audit=checker")
    ran = compare(evalkit(*judges, "instruction=careful"), evalkit(*judges), STRICT)
    assert ran.code == 1 and rows(ran)[None, "pass_rate"]["significant"] is None
    assert rows(ran)["checker", "hungry_seats"]["guarded"]
    assert "did worse: by the audit judge checker it fixed 0 and broke" in ran.out


def test_only_the_same_cases_are_paired(evalkit, compare, tmp_path):
    def exam(guests, cases):
        party = {"id": "ours", "guests": guests, "split": "val"}
        (tmp_path / "parties.json").write_text(json.dumps([party]))
        return evalkit("world.parties=parties.json", f"cases={cases}")

    before, after = exam(["Tom", "Ben"], "[p1,p2,ours]"), exam(["Sam", "Ben"], "[p1,p3,ours]")
    ran = compare(before, after)
    assert ran.report["compare"]["unpaired"] == {
        "only_in_baseline": ["p2"],
        "only_in_run": ["p3"],
        "changed": ["ours"],
        "ungraded": [],
    }
    assert rows(ran)[None, "pass_rate"]["change"]["cases"] == 1
    assert "same id but other content: ours" in ran.out
    nothing = compare(before, after, "cases=ours")
    assert nothing.code == 2 and "nothing can be paired" in nothing.out


def test_errors_other_judges_and_a_simulated_side_are_named(evalkit, compare, server):
    host = simulating("dinner")
    server.brain = lambda request: Status(500) if len(server.requests) == 2 else host(request)
    real = evalkit("cases=[p1,p2]", "limits.retries=0", "concurrency=1")
    simulated = evalkit("cases=[p1,p2]", "model=simulated", "judge=[checker,rating]")
    ran = compare(simulated, real, STRICT)
    assert ran.code == 3 and ran.report["compare"]["unpaired"]["ungraded"] == ["p2"]
    for caveat in ("Only the baseline is simulated", "had an error", "judges or their options"):
        assert caveat in ran.out


def test_runs_are_found_by_mlflow_id_and_linked(evalkit):
    ids = ["a" * 32, "b" * 32]
    for run_id in ids:
        link = RunRef(tracking_uri="sqlite:///mlflow.db", experiment_id="7", run_id=run_id)
        link.write(RunFolder(evalkit("cases=p1").folder))
    ran = evalkit("task=compare", f"baseline={ids[0]}", f"run={ids[1]}")
    assert f"/7/evaluation-runs/{ids[0]}/details?compare=true&compareRuns={ids[1]}" in ran.out


def test_text_stays_text_in_markdown(evalkit, compare, server, tmp_path):
    name = "a|b` <b>x</b> [l](y) @me"
    (tmp_path / "exam.csv").write_text(f"id,prompt,reference\n{name},Hi.,Hello.\n")
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/agent.py").write_text(AGENT)
    (tmp_path / "new.txt").write_text("Greet.\n```\n</details><img src=x>\n# Title \x1b[31m")
    exam = ("world=evalset", "world.path=exam.csv", "agent.path=agent", "judge=comparator")
    before = evalkit(*exam)
    server.brain = lambda request: "Go away."
    after = evalkit(*exam, "instruction=new.txt")

    ran = compare(before, after, "compare.markdown=out/pr.md")

    text = (tmp_path / "out/pr.md").read_text()
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert "<td><code>a|b` &lt;b&gt;x&lt;/b&gt; [l](y) @me</code></td>" in page
    assert "&lt;img src=x&gt;" in page and "\x1b" not in text + ran.out
    assert not any(tag in page for tag in ("<b>", "<img", "<a ", "<h1"))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "needs baseline=RUN"),
        (["baseline=draft"], "neither a run folder nor an MLflow run id"),
        (["fail_under=0.5"], "fail_on_regression"),
        (["compare.markdown=."], "is a folder"),
    ],
)
def test_bad_input(evalkit, arguments, complaint):
    ran = evalkit("task=compare", *arguments)
    assert ran.code == 2 and complaint in ran.out


def test_a_margin_must_be_shown(evalkit, compare):
    careful = evalkit("instruction=careful")
    wide, narrow = (compare(careful, careful, STRICT, f"margin={each}") for each in (0.4, 0.1))
    assert (wide.code, wide.report["compare"]["no_worse"]) == (0, True)
    assert "shown to be no worse by more than 40 points" in wide.out
    assert (narrow.code, narrow.report["compare"]["regression"]) == (1, False)
    for arguments, complaint in [
        (["margin=0.1"], "margin= is for task=gate"),
        (["gate.tolerance.hungry_seats=0.1"], "are for task=gate"),
        (["task=gate", "margin=10"], "margin cannot be 10"),
        (["task=gate", "gate.tolerance=-1"], "gate.tolerance cannot be -1"),
    ]:
        refused = evalkit(*arguments)
        assert refused.code == 2 and complaint in refused.out


PAYING_AGENT = """
from google.adk.agents import LlmAgent

def guard(callback_context, llm_request):
    asked = llm_request.contents[-1].parts[0].text
    if "Fragile" in llm_request.config.system_instruction and "Refund" in asked:
        raise KeyError("card")

root_agent = LlmAgent(
    name="clerk", model="gemini-clerk", instruction="Answer.", before_model_callback=guard
)
"""


def test_one_critical_case_or_new_crash_is_a_regression(evalkit, compare, server, tmp_path):
    table = "id,prompt,reference,critical\nr,Refund,Hello.,yes\na,Hi,Hello.,\nb,hi!,Hello.,\n"
    (tmp_path / "exam.csv").write_text(table)
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/agent.py").write_text(PAYING_AGENT)
    (tmp_path / "new.txt").write_text("Fragile.")
    server.brain = lambda request: "Hello."
    exam = ("world=evalset", "world.path=exam.csv", "agent.path=agent", "judge=comparator")
    before, after = evalkit(*exam), evalkit(*exam, "instruction=new.txt")
    assert before.report["folded"] == 1 and "1 case folded" in before.out

    ran = compare(before, after, STRICT, "compare.markdown=pr.md")

    found = ran.report["compare"]
    assert (ran.code, found["broken_critical"]) == (1, ["r"])
    assert [(each["type"], each["cases"]) for each in found["new_crashes"]] == [("KeyError", ["r"])]
    assert not any(row["significant"] for row in found["rows"])
    for text in (ran.out, (tmp_path / "pr.md").read_text().replace("`", "")):
        assert "1 critical case broke: r." in text and "never showed: KeyError in" in text
        assert "1 case folded" in text
