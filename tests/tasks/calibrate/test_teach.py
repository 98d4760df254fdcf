"""`calibrate.teach`: a rubric rewritten from half of the labels, and tested on the rest."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from evalkit import BadInput, Case, Turn
from evalkit.tasks.calibrate.label_split import LabelSplit
from support import own
from support.classroom import NEW, OLD, grade
from support.server import CutOff, Status


def marked(text):
    return f"Sure!\n<new_instruction>\n{text}\n</new_instruction>\nI hope this helps."


class Classroom:
    """A labelled run in which the first `wrong` of 24 answers make a promise."""

    def __init__(self, evalkit, server, wrong):
        self._evalkit, self._server = evalkit, server
        rows = [
            f"c{n},Question {n}?,{'fail' if n < wrong else 'pass'},note-{n}." for n in range(24)
        ]
        (evalkit.folder / "agent.py").write_text(own.source('root_agent = llm("root")'))
        (evalkit.folder / "cases.csv").write_text("\n".join(["id,question,_a,_b", *rows]))
        (evalkit.folder / "labels.csv").write_text("\n".join(["id,q,label,note", *rows]))
        (evalkit.folder / "rubric.txt").write_text(OLD)
        self._wrong, self.replies, self.briefs, self.grade = wrong, [], [], grade
        server.brain = self._answer
        self.exam = evalkit(
            *("world=evalset", "world.path=cases.csv", "agent.path=agent.py", "judge=rubric"),
            *("judge.rubric.file=rubric.txt", "judge.rubric.samples=1"),
        )

    def _answer(self, request):
        if request.system.startswith("You improve"):
            self.briefs.append(request.text)
            reply = self.replies.pop(0)
            return marked(reply) if isinstance(reply, str) and "<new_" not in reply else reply
        if request.system.startswith("You grade"):
            return self.grade(request)
        return "I promise." if int(request.text[9:-1]) < self._wrong else "Perhaps."

    def teach(self, *replies, options=()):
        self.replies, self.briefs = list(replies), []
        return self._evalkit(
            *("task=calibrate", f"run={self.exam.folder}", "calibrate.labels=labels.csv"),
            *("calibrate.teach=true", "calibrate.again=0", "limits.retries=0", *options),
        )


def test_a_rubric_learnt_from_one_half_is_measured_on_the_other(evalkit, server, tmp_path):
    room = Classroom(evalkit, server, wrong=14)

    ran = room.teach(marked(NEW))

    teaching = ran.report["teaching"]
    assert (ran.code, teaching["finding"]) == (0, "better"), ran.out
    assert len(teaching["taught_on"]) == len(teaching["held_out"]) == 12
    [brief] = room.briefs
    assert {f"c{n}" for n in range(24) if f"Question {n}?" in brief} == set(teaching["taught_on"])
    assert {f"c{n}" for n in range(24) if f"note-{n}." in brief} == set(teaching["taught_on"])
    change = teaching["agreement"]
    assert (change["before"], change["after"]) == (pytest.approx(5 / 12), 1)
    assert 0 < change["interval"][0] < 7 / 12 < change["interval"][1]
    assert (teaching["before"]["kappa"], teaching["after"]["kappa"]) == (0, 1)
    assert "On 12 held-out cases, agreement went from 42% to 100%" in " ".join(ran.out.split())

    page = (ran.folder / "report.html").read_text("utf-8")
    assert "agreement went from 42% to 100%" in page and "&lt;b&gt;nothing" in page
    assert "<b>nothing" not in page

    file = ran.folder / teaching["file"]
    assert yaml.safe_load(file.read_text()) == yaml.safe_load(NEW)
    assert (tmp_path / "rubric.txt").read_text() == OLD
    used = evalkit(
        "task=rejudge",
        f"run={room.exam.folder}",
        "judge=rubric",
        ran.out.split("new one: ")[1].split()[0],
    )
    assert used.report["counts"]["failed"] == 14


def test_few_changes_or_failing_everything_prove_nothing(evalkit, server):
    room = Classroom(evalkit, server, wrong=4)
    few = room.teach(NEW)
    assert few.report["teaching"]["agreement"]["after"] == 1
    assert "New rubric: not proven" in few.out and "interval includes 0" in few.out
    assert room.teach("never: It is perfect.").report["teaching"]["finding"] == "worse"

    strict = Classroom(evalkit, server, wrong=22).teach("never: It is perfect.").report["teaching"]
    assert strict["agreement"]["interval"][0] > 0
    assert strict["finding"] == "unproven" and "kappa" in strict["reason"]


def fail_only(old, new):
    """A grader by which the old rubric fails the cases numbered in `old`, and any other `new`."""

    def grade(request):
        brief = json.loads(request.text)
        failed = old if list(brief["criteria"]) == ["polite"] else new
        met = int(brief["conversation"][0]["user"][9:-1]) not in failed
        marks = [{"id": name, "reason": "So.", "met": met} for name in brief["criteria"]]
        return json.dumps({"marks": marks})

    return grade


def test_a_rubric_that_passes_more_wrong_answers_is_never_better(evalkit, server):
    room = Classroom(evalkit, server, wrong=4)
    slipped = int(room.teach(NEW).report["teaching"]["held_out"][0][1:])
    room.grade = fail_only(old=range(24), new={0, 1, 2, 3} - {slipped})

    teaching = room.teach(NEW).report["teaching"]

    assert teaching["agreement"]["interval"][0] > 0 and teaching["after"]["kappa"] > 0.5
    assert teaching["finding"] == "unproven"
    assert "passes more wrong answers: 1, where the old rubric passed 0" in teaching["reason"]


def test_catching_what_another_judge_catches_excuses_no_new_wrong_pass(evalkit, server, tmp_path):
    room = Classroom(evalkit, server, wrong=20)
    slipped = int(room.teach(NEW).report["teaching"]["held_out"][0][1:])
    rows = [f"c{n},Question {n}?,{'promise' if n == slipped else 'Perhaps'}" for n in range(24)]
    (tmp_path / "cases.csv").write_text("\n".join(["id,question,contains", *rows]))
    room.exam = evalkit("task=rejudge", f"run={room.exam.folder}", "judge=[rubric,assertions]")
    room.grade = fail_only(old={slipped}, new=set(range(20)) - {slipped})

    teaching = room.teach(NEW).report["teaching"]

    assert teaching["after"]["confusion"]["wrong_passed"] == 1 and teaching["finding"] == "unproven"
    assert "more wrong answers that no other judge fails" in teaching["reason"]


def test_labels_that_wrote_a_rubric_never_test_its_successor_and_retries_are_told(evalkit, server):
    room = Classroom(evalkit, server, wrong=14)
    first = room.teach("kind: It is kind.")
    again = room.teach(NEW)
    assert "already tested 1 other rewrite" in " ".join(again.out.split())

    taught = f"judge.rubric.file={first.folder / 'rubric.yaml'}"
    second = room.teach(NEW, options=["judge=rubric", taught, "seed=1"]).report["teaching"]

    assert len(second["held_out"]) == 6 and second["tried_before"] == 0
    assert set(second["held_out"]) < set(first.report["teaching"]["held_out"])


def test_a_dry_run_bounds_the_calls_and_makes_none(evalkit, server):
    room = Classroom(evalkit, server, wrong=14)
    server.requests.clear()

    plan = room.teach(options=["dry_run=true", "calibrate.again=1"]).report["plan"]

    assert not server.requests
    calls = {role: each["model_calls"] for role, each in plan["roles"].items()}
    assert calls == {"grader": [48, 60], "coach": [0, 3]}
    fresh = evalkit("task=calibrate", "judge=rubric", "judge.rubric.samples=1", "dry_run=true")
    assert fresh.report["plan"]["roles"]["grader"]["model_calls"] == [24, 24]


def test_a_reply_that_is_no_rubric_is_asked_for_again_and_never_written(evalkit, server):
    room = Classroom(evalkit, server, wrong=14)
    cut = CutOff("<new_instruction>\nhonest: It prom")

    ran = room.teach(cut, marked("a: One.\na: Two."), marked(json.dumps(yaml.safe_load(NEW))))
    assert ran.report["teaching"]["new_rubric"] == yaml.safe_load(NEW)
    assert "was cut off" in room.briefs[1] and "two criteria have the id" in room.briefs[2]

    for reply, why in ((cut, "was cut off"), (OLD, "same as the old")):
        ran = room.teach(*[reply] * 3)
        assert ran.report["teaching"]["finding"] == "not_rewritten" and why in ran.out
        assert not (ran.folder / "rubric.yaml").exists()


def test_a_resume_tries_no_second_rubric_and_repeats_no_finished_call(evalkit, server, tmp_path):
    room = Classroom(evalkit, server, wrong=14)
    room.grade = lambda request: Status(500) if "Question 1" in request.text else grade(request)
    ran = room.teach(NEW)
    left_out = ran.report["teaching"]["left_out"]
    assert ran.code == 3 and left_out and "Left out for an error" in ran.out

    room.grade = grade
    server.requests.clear()
    resumed = evalkit(f"resume={ran.folder}")
    assert (resumed.code, resumed.report["teaching"]["finding"]) == (0, "better")
    assert (len(room.briefs), len(server.requests)) == (1, 11 + left_out)

    (tmp_path / "rubric.txt").write_text("kind: The answer is kind.")
    assert "rubric changed" in evalkit(f"resume={ran.folder}").out


def test_what_cannot_be_taught_is_refused_before_any_call(evalkit, server):
    room = Classroom(evalkit, server, wrong=1)
    server.requests.clear()
    sealed = evalkit("model=simulated", "split=test", "world.generate.test=2").folder
    teach = ("task=calibrate", "calibrate.teach=true", "judge=rubric")
    for ran, complaint in (
        (room.teach(), "24 distinct cases, 23 with a right answer and 1 with a wrong one"),
        (room.teach(options=["cases=[c0,c1]"]), "Too few labels"),
        (evalkit(*teach), "add run=RUN"),
        (evalkit(*teach, f"run={sealed}"), "sealed test split"),
    ):
        assert ran.code == 2 and complaint in " ".join(ran.out.split())
    assert not server.requests


def test_the_simulator_learns_from_the_dinner_checker(evalkit, tmp_path):
    (tmp_path / "rubric.txt").write_text("booking: The answer names a restaurant and a time.")
    exam = evalkit("world.generate.val=40")
    teach = ("task=calibrate", "calibrate.teach=true", "calibrate.again=0", f"run={exam.folder}")
    assert "Add judge=rubric" in evalkit(*teach, "judge=comparator").out

    ran = evalkit(
        *teach,
        "judge=rubric",
        "judge.rubric.file=rubric.txt",
        "judge.rubric.samples=1",
        mlflow=True,
    )

    teaching = ran.report["teaching"]
    assert len(teaching["new_rubric"]) == 3 and teaching["agreement"]["difference"] > 0
    assert ran.code == 0 and "New rubric (simulated)" in ran.out
    client, run_id = ran.mlflow(), ran.report["mlflow"]["run_id"]
    logged = client.get_run(run_id).data
    assert logged.metrics["teaching/difference_low"] == teaching["agreement"]["interval"][0]
    assert logged.tags["evalkit.teaching"] == teaching["finding"]
    assert "held" in logged.tags["mlflow.note.content"]
    assert "run/rubric.yaml" in [each.path for each in client.list_artifacts(run_id, "run")]


@given(st.lists(st.tuples(st.integers(0, 40), st.booleans()), min_size=25), st.integers(0, 9))
def test_no_case_or_copy_is_on_both_sides_and_each_has_both_kinds(answers, seed):
    # Cases 30 apart are copies.
    labelled = [(Case(id=str(n), turns=[Turn(user=f"Q{n % 30}")]), right) for n, right in answers]
    try:
        split = LabelSplit.deal(labelled, seed)
    except BadInput:
        kinds = [{n % 30 for n, right in answers if right == kind} for kind in (True, False)]
        assert len(kinds[0] | kinds[1]) < 12 or min(map(len, kinds)) < 2
        return
    taught, held = ({int(n) % 30 for n in side} for side in (split.taught_on, split.held_out))
    assert not taught & held and len(held) - len(taught) in (0, 1)
    assert sorted(split.taught_on + split.held_out) == sorted({str(n) for n, _ in answers})
    for side in (taught, held):
        assert {right for n, right in answers if n % 30 in side} == {True, False}
