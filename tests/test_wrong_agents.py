"""On default settings, in any format, a right agent passes and a wrong one fails where it errs."""

import random

import pytest

from evalkit.core.assertions import Assertions
from support.case_files import ASSERTED, EVERY_KIND, FORMATS
from support.expectations import AGENT, BACKEND, draw_examples, play
from support.own import source, write

ON_A_BACKEND = {"calls-backend", "changes-one", "changes-none"}
EXAMS = [(name, False) for name in FORMATS]
EXAMS += [(name, True) for name, form in FORMATS.items() if "changes" in form.kinds]


@pytest.fixture
def exam(evalkit, server):
    """Gives a format's examples, and a check that an agent fails just the cases that it errs in."""

    def prepare(name, seed, backend):
        form, rng = FORMATS[name], random.Random(f"{name} {seed}")
        examples = [each for each in draw_examples(rng.random()) if each.kind in form.kinds]
        # With a backend, a surplus call that changes nothing is no fault.
        examples = [each for each in examples if (each.id in ON_A_BACKEND) == backend]
        rng.shuffle(examples)
        form.write(evalkit.folder, examples, rng)
        write(evalkit.folder, {"shop/agent.py": source(AGENT), "backend.py": BACKEND})
        tools = ["tools.live=all", *["tools.backend=backend.py:Store"] * backend]

        def check(faults):
            server.brain = play(examples, faults)
            ran = evalkit("world=evalset", f"world.path={form.file}", "agent.path=shop", *tools)
            assert ran.report and "cases" in ran.report, ran.out
            expected = {each.id: "failed" if each.id in faults else "passed" for each in examples}
            assert ran.statuses == expected, f"{faults}\n{ran.out}"

        return examples, check

    return prepare


@pytest.mark.parametrize(("name", "backend"), EXAMS)
def test_every_fault_fails_its_case_and_no_other(exam, name, backend):
    """Faults in different cases share an agent, which makes it quick."""
    examples, check = exam(name, seed=0, backend=backend)
    check({})
    left = {each.id: list(each.wrong) for each in examples}
    while waiting := [case for case, ways in left.items() if ways]:
        check({case: left[case].pop() for case in waiting[: len(examples) // 2 + 1]})


@pytest.mark.slow
@pytest.mark.parametrize(("name", "backend"), EXAMS)
def test_an_agent_with_one_fault_fails_one_case(exam, name, backend):
    examples, check = exam(name, seed=1, backend=backend)
    check({})
    for example in examples:
        for way in example.wrong:
            check({example.id: way})


def test_every_kind_of_assertion_is_drawn():
    assert {each.kind for each in draw_examples(0)} == EVERY_KIND
    assert set(Assertions.model_fields) - ASSERTED == {"max_seconds"}  # which would need a clock
