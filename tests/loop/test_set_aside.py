"""A permanent error is the case's, or a candidate's, by who else has tried the case."""

from evalkit import Ending, Loop
from evalkit.parts.registry import Registration, installed
from support.server import Status


def test_a_case_that_the_start_never_tried_is_not_held_against_a_kept_candidate(
    school, monkeypatch
):
    seen = {}

    class Late(Loop):
        name = "late"
        coached = False

        async def improve(self, study):
            start, train, val = study.syllabus.start, study.syllabus.train, study.syllabus.val
            study.keep(await study.examine(start, val))
            child = study.propose(await study.examine(start, train[:1]), {"pupil": "everything"})
            study.keep(await study.examine(child, val))
            trial = await study.examine(child, train)
            seen.update({each.case.id: each.status for each in trial.attempts})
            return Ending(start, "done")

    monkeypatch.setitem(installed().offers["loop"], "late", Registration(Late, "a test"))
    answer = school.answer
    school.answer = lambda asked: (
        Status(400)
        if asked.text in ("train alpha", "train beta") and "everything" in asked.system
        else answer(asked)
    )
    report = school.run("loop=late").report["loop"]
    assert seen == {"train-alpha": "failed", "train-beta": "skipped", "train-gamma": "passed"}
    assert (list(report["left_out"]), report["metric_calls"]) == (["train-beta"], 10)
