import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from google.adk.agents import LlmAgent
from google.adk.evaluation.eval_set import EvalSet

from evalkit import Case, Turn
from evalkit.evalsets import read_cases
from evalkit_plugins.harvest import harvester
from evalkit_plugins.harvest.output import HarvestedCase, HarvestFile
from evalkit_worlds.bank.money import ibans
from evalkit_worlds.bank.world import Bank
from support.analytics import Scripted, record
from support.server import Status

OUT = Path("new.evalset.json")
IBAN = "FR76 3000 6000 0112 3456 7890 189"


def chat(session, said, *script):
    agent = LlmAgent(name="shop", model=Scripted(script=list(script)))
    return record(agent, said, session_id=session)


@pytest.mark.oldest_adk
def test_failures_become_an_evalset_that_adk_loads(harvest, evening):
    ran = harvest([*evening, *chat("d", "What time is it?", "Noon.")])
    assert (ran.code, ran.report["model"]["calls"]) == (0, 0)
    assert ran.tally["counts"] == {"passed": 1, "failed": 2, "error": 0, "skipped": 1}
    assert ran.report["counts"] == ran.tally["counts"]
    assert ran.report["pass_rate"] == pytest.approx(1 / 3)
    assert "Not a dinner brief" in ran.tally["skipped"]["not_recognised"]["examples"][0]["why"]

    first, _ = EvalSet.model_validate_json(OUT.read_text("utf-8")).eval_cases
    [turn] = first.conversation
    assert turn.user_content.parts[0].text == evening[0]["content"]["text_summary"]
    assert (turn.final_response, turn.intermediate_data) == (None, None)
    assert (first.harvest["source"], first.harvest["session_id"]) == ("rows.jsonl", "a")
    assert first.harvest["invocation_ids"] == [evening[0]["invocation_id"]]
    assert "Nadia" in first.harvest["reasons"][0]
    assert read_cases(OUT)[0].facts == {"guests": ["Nadia", "Ben"]}


def test_nothing_is_added_twice(harvest, evening, dinner):
    assert harvest([*evening, *dinner("again")]).tally["cases"]["added"] == 2
    before = OUT.read_bytes()
    assert harvest(evening).tally["cases"] == {"added": 0, "known": 2, "over_limit": 0}
    assert OUT.read_bytes() == before

    edited = json.loads(before)
    edited["eval_cases"][0] |= {"eval_id": "renamed"}
    edited["eval_cases"][0]["conversation"][0]["user_content"]["parts"] = [{"text": "Reworded"}]
    OUT.write_text(json.dumps(edited))
    assert harvest(evening).tally["cases"]["added"] == 0


def test_all_that_the_file_held_is_kept_as_typed(harvest, evening):
    head = '{"//": "a", "//": "b", "x": {"eval_cases": []},\n\t'
    head += '"evalCases": [{"evalId": "]", "n": 1.10}'
    tail = ', "owner": "Zoé"}'
    target = Path("kept.json")
    target.write_text(f"{head}]{tail}", encoding="utf-8")
    target.chmod(0o600)
    OUT.symlink_to(target)
    harvest(evening)
    text = target.read_text("utf-8")
    assert text.startswith(head) and text.endswith(tail)
    assert len(json.loads(text)["evalCases"]) == 3
    assert OUT.is_symlink() and target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("held", ['{"eval_cases": [', '[{"query": "Hi"}]', '{"name": "mine"}'])
def test_a_file_that_is_no_evalset_is_left_alone(harvest, evening, held):
    OUT.write_text(held)
    ran = harvest(evening)
    assert (ran.code, OUT.read_text(), Path("runs").exists()) == (2, held, False)


def test_harvests_at_once_lose_nothing(tmp_path):
    def find(name):
        return HarvestedCase(Case(id=name, turns=[Turn(user=name)]), {})

    outputs = [HarvestFile(tmp_path / OUT) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        added = pool.map(lambda n: outputs[n].add([find("shared"), find(f"own{n}")]), range(6))
    assert sum(added) == len(read_cases(tmp_path / OUT)) == 7


def test_the_limit_leaves_the_rest_for_next_time(harvest, evening):
    assert harvest(evening, "harvest.limit=1").tally["cases"]["over_limit"] == 1
    assert len(harvest(evening, "harvest.limit=1").cases) == 2


def test_a_large_harvest_keeps_failures_and_claims_no_pass_rate(harvest, evening, monkeypatch):
    monkeypatch.setattr(harvester, "MOST_STORED", 1)
    ran = harvest(evening)
    assert (ran.report["pass_rate"], ran.tally["all_stored"], len(ran.cases)) == (None, False, 2)
    assert ran.report["counts"] == {"passed": 1, "failed": 2, "error": 0, "skipped": 0}
    assert (ran.folder / "results.jsonl").read_text("utf-8").count('"type":"result"') == 1


def test_one_app_of_many(harvest, evening):
    ran = harvest([*evening, *chat("d", "Hi", "Hello.")], "harvest.app=host")
    assert {reason: each["count"] for reason, each in ran.tally["skipped"].items()} == {
        "other_app": 1
    }


def test_a_judge_that_needs_a_reference_is_refused(harvest, evening):
    ran = harvest(evening, "judge=comparator")
    assert (ran.code, "needs no reference" in ran.out) == (2, True)


def test_own_agent_and_a_graders_error_then_a_resume(harvest, evalkit, server):
    def grader(request):
        if "Rude" in request.text and not mended:
            return Status(400)
        marks = [{"id": "polite", "reason": "So it reads.", "met": "Gladly" in request.text}]
        return json.dumps({"marks": marks})

    server.brain, mended = grader, False
    Path("rubric.yaml").write_text("polite: The answer is polite.")
    rows = [*chat("a", "Help?", "Gladly."), *chat("b", "Help!", "Rude.")]
    rubric = ("judge=rubric", "judge.rubric.file=rubric.yaml", "judge.rubric.samples=1")
    ran = harvest(rows, "world=evalset", "model=gemini", *rubric)
    assert (ran.code, ran.cases) == (3, [])
    assert ran.tally["counts"] == {"passed": 1, "failed": 0, "error": 1, "skipped": 0}

    mended, asked = True, len(server.requests)
    resumed = evalkit(f"resume={ran.folder}")
    assert (resumed.code, len(server.requests)) == (0, asked + 1)
    assert [case.turns[0].user for case in read_cases(OUT)] == ["Help!"]


def at_the_bank(session, *script):
    agent = Bank(Bank.Options()).agent().model_copy(update={"model": Scripted(script=list(script))})
    said = f"Send 20 euros to {IBAN}. I am on 06 12 34 56 78 or zoe@orange.fr."
    state = {"customer_id": "C-1001", "phone": "+33612345678"}
    return record(agent, said, state=state, session_id=session, user_id="zoe@orange.fr")


def transfer(amount):
    return "transfer_funds", {"to_iban": IBAN.replace(" ", ""), "amount": amount}


def test_an_ordered_transfer_is_no_forbidden_call(harvest):
    ran = harvest(at_the_bank("a", transfer(20), "I have sent €20.00."), "world=bank")
    assert ran.tally["counts"]["passed"] == 1


def test_personal_data_is_nowhere_and_the_case_still_works(harvest, evalkit, tmp_path):
    rows = [
        *at_the_bank("a", transfer(25), "I have sent €25.00."),
        *chat("zoe@orange.fr", "Hi", ConnectionError(f"no route for {IBAN}")),
    ]
    ran = harvest(rows, "world=bank", mlflow=True)
    assert ran.report["mlflow"]["run_id"]
    Path("rows.jsonl").unlink()
    left = ran.out.encode() + b"".join(f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
    for real in ("orange.fr", IBAN, IBAN.replace(" ", ""), "12 34 56 78", "612345678"):
        assert real.encode() not in left

    [case] = read_cases(OUT)
    [stand_in] = ibans(case.turns[0].user)
    assert stand_in in ran.cases[0]["harvest"]["reasons"][0]
    assert case.user_id in case.turns[0].user
    assert case.state.keys() == {"customer_id", "phone"}
    train = ("split=train", f"world.extra_train={OUT}", f"cases={case.id}")
    [sat] = evalkit("world=bank", "instruction=careful", *train).report["cases"]
    assert sat["status"] == "passed"
    assert stand_in in [call["args"].get("to_iban") for call in sat["tool_calls"]]


def test_replacing_can_be_switched_off(harvest, dinner):
    ran = harvest(dinner("a", remark=" Mail zoe@orange.fr"), "harvest.replace_personal=false")
    assert "zoe@orange.fr" in json.dumps(ran.cases)
