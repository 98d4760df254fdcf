"""Critical cases outside `test`."""

import json

import pytest

from evalkit import Case, Turn, World
from evalkit.gate.gate import Gate
from evalkit.gate.outside import find_outside
from support.school import marked
from support.server import Status

GATE = ("task=gate", "instruction=new.txt")


def add(school, split, name="vital"):
    row = {"id": name, "user": f"{name} matter", "reference": "yes", "critical": True}
    with (school.evalkit.folder / f"{split}.jsonl").open("a") as file:
        file.write(f"\n{json.dumps(row)}")


def answer_vital(school, reply):
    """The baseline passes it, and the candidate gives this reply."""
    usual = school.answer

    def answer(request):
        if "vital" not in request.text:
            return usual(request)
        return reply if "everything" in request.system else "yes"

    school.answer = answer


@pytest.mark.parametrize(("split", "sequential"), [("train", False), ("val", True)])
def test_one_that_breaks_stops_the_gate_and_is_in_no_figure(school, split, sequential):
    add(school, split)
    answer_vital(school, "no")
    ran = school.run(*GATE, f"gate.sequential={sequential}")
    gate, seen = ran.report["gate"], 30 if sequential else 40
    assert (ran.code, gate["decision"], gate["broken_critical"]) == (1, "hold", ["vital"])
    assert (gate["pass_rate"]["cases"], gate["pass_rate"]["after"]) == (seen, 1)
    assert (len(ran.statuses), gate["usage"]["input_tokens"]["cases"]) == (seen, seen)
    assert ("after 30 of 40" in ran.out) == sequential


def test_a_loops_winner_that_breaks_one_is_held(school):
    add(school, "train")
    answer_vital(school, "no")
    school.coach(marked("Know everything."))
    gate = school.run("loop=workflow").report["gate"]
    assert (gate["decision"], gate["broken_critical"]) == ("hold", ["vital"])


def test_a_dry_run_counts_them_and_a_resume_finishes_them(school, server):
    add(school, "train")
    add(school, "val", "grave")
    assert school.run(*GATE, "dry_run=true").report["plan"]["attempts"] == 84
    server.brain = lambda asked: Status(503) if "vital" in asked.text else school.answer(asked)
    cut = school.run(*GATE, "limits.retries=0")
    assert (cut.code, cut.report["gate"]["decision"]) == (3, "hold") and "resume=" in cut.out

    resume, server.brain = f"resume={cut.folder}", school.answer
    assert school.evalkit(resume, "dry_run=true").report["plan"]["attempts"] == 2
    done = school.evalkit(resume)
    assert (done.code, len(server.requests)) == (0, 86)
    assert done.report["gate"]["critical_outside"] == ["vital", "grave"]
    add(school, "val", "another")
    assert "critical cases changed" in school.evalkit(resume).out


def test_a_gate_that_began_without_them_resumes_with_them(school, monkeypatch):
    add(school, "train")
    answer_vital(school, "no")
    with monkeypatch.context() as earlier:
        earlier.setattr(f"{Gate.__module__}.find_outside", lambda *_: {})
        cut = school.run(*GATE, "tools.recorded=true", "limits.calls=10")
    done = school.evalkit(f"resume={cut.folder}", "limits.calls=null")
    assert done.report["gate"]["broken_critical"] == ["vital"]


def test_none_is_lost_to_a_shared_id_or_for_want_of_a_split():
    def case(name, asked):
        return Case(id=name, turns=[Turn(user=asked)], critical=True)

    class Numbered(World):
        name = "numbered"

        def cases(self, split):
            return [case("1", split)]

        def default_cases(self):
            return [*self.cases("test"), case("2", "loose")]

    world = Numbered(World.Options())
    outside = find_outside(world, world.cases("test"), lambda case: case.critical)
    assert list(outside) == ["1 (train)", "1 (val)", "2"]
