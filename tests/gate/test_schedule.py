from collections import Counter

import pytest

from evalkit._util.errors import Exit
from evalkit.gate.order import order_steps
from evalkit.gate.policy import Policy
from evalkit.gate.schedule import LEAST_CASES, Schedule
from support.attempts import GUARDED, is_permanent, side

CASES = 100
ORDER = [
    int(group[0].case.id[1:]) for group in order_steps([a.case for a in side("+" * CASES)], 1, 0)
]
"""The cases' numbers, as seed 0 orders them."""


def marks(usual, **turns):
    """As in `marks("+", failed=[0])`, where the case whose turn is first fails."""
    signs = {"failed": "-", "passed": "+", "error": "!", "permanent": "P"}
    odd = {ORDER[turn]: signs[name] for name, each in turns.items() for turn in each}
    return [odd.get(n, usual) for n in range(CASES)]


def follow(before, after, *, sequential=True, **asked):
    policy = Policy(sequential=sequential, is_permanent=is_permanent, **asked)
    schedule = Schedule([each.case for each in before], 1, GUARDED, 0, policy)
    made = Counter()
    while steps := schedule.next_steps():
        made.update((step.case.id, step.side) for step in steps)
        ids = {step.case.id for step in steps}
        schedule.record(*([a for a in each if a.case.id in ids] for each in (before, after)))
    found = schedule.decide()
    assert set(made.values()) == {1} and len(made) == 2 * (CASES - len(found.unseen))
    return found


def test_the_sides_of_an_attempt_are_neighbours_in_a_seeded_order():
    cases = [each.case for each in side("+" * 40, asks={3: "Hi", 30: "hi!"})]
    groups = order_steps(cases, 2, 7)
    assert groups == order_steps(cases[::-1], 2, 7) != order_steps(cases, 2, 8)
    assert [{step.case.id for step in each} for each in groups if len(each) > 4] == [{"c3", "c30"}]
    steps = [step for group in groups for step in group]
    assert len({(step.case.id, step.repeat, step.side) for step in steps}) == len(steps) == 160
    for first, second in zip(steps[::2], steps[1::2], strict=True):
        assert (first.case, first.repeat) == (second.case, second.repeat)
    assert 25 < sum(step.side == "baseline" for step in steps[::2]) < 55


def test_a_plain_gate_sees_every_case():
    found = follow(side(marks("-")), side(marks("+")), sequential=False)
    assert (found.decision, found.unseen, found.pass_rate.cases) == ("ship", [], CASES)


@pytest.mark.parametrize(
    ("before", "after", "decision"), [("-", "+", "ship"), ("+", "-", "reject")]
)
def test_a_plain_answer_stops_at_the_least_number_of_cases(before, after, decision):
    found = follow(side(marks(before)), side(marks(after)))
    assert found.decision == decision
    assert set(found.unseen) == {f"c{n}" for n in ORDER[LEAST_CASES:]}
    assert "after 30 of 100 cases" in found.reasons[-1] and "other 70" in found.reasons[-1]


def test_the_last_look_is_sequential_too():
    before, after = side(marks("+", failed=range(5))), side(marks("+"))
    found = follow(before, after)
    assert (found.decision, found.unseen) == ("hold", [])
    assert found.pass_rate.interval[0] < 0 and "without gate.sequential" in found.reasons[-1]
    assert follow(before, after, sequential=False).decision == "ship"


def test_a_margin_is_settled_early():
    found = follow(side(marks("+")), side(marks("+")), margin=0.1)
    assert (found.decision, found.pass_rate.cases) == ("ship", 50)


def test_a_critical_case_is_run_however_late_its_turn():
    last = [ORDER[-1]]
    before = side(marks("-", passed=[-1]), critical=last)
    broken = follow(before, side(marks("+", failed=[-1]), critical=last))
    assert (broken.decision, broken.broken_critical) == ("hold", [f"c{last[0]}"])
    assert len(broken.unseen) == CASES - LEAST_CASES - 1


def test_critical_cases_are_no_evidence_before_their_turn():
    late = range(80, 100)
    critical = [ORDER[turn] for turn in late]
    before = side(marks("+", failed=late), critical=critical)
    after = side(marks("+", failed=range(50, 70)), critical=critical)
    found = follow(before, after)
    assert found.decision != "ship" and not set(found.unseen) & {f"c{n}" for n in ORDER[:60]}


def test_a_guard_that_ever_rose_is_given_the_whole_split():
    hungry = dict.fromkeys([ORDER[0], *ORDER[-3:]], 1)
    found = follow(side(marks("-"), {ORDER[1]: 1}), side(marks("+"), hungry))
    assert (found.decision, found.unseen) == ("hold", [])


def test_an_audit_that_ever_objected_is_heard_out():
    before = side(marks("-"), audit=marks("+", failed=[1]))
    found = follow(before, side(marks("+"), audit=marks("+", failed=[0, *range(90, 100)])))
    assert (found.decision, found.unseen) == ("reject", [])


def test_an_audit_that_is_shown_better_lets_it_stop():
    before = side(marks("-"), audit=marks("-", passed=[0]))
    found = follow(before, side(marks("+"), audit=marks("+", failed=[0])))
    assert (found.decision, len(found.unseen)) == ("ship", CASES - LEAST_CASES)


def test_a_passing_error_asks_for_a_resume_and_not_for_the_rest_of_the_split():
    found = follow(side(marks("-")), side(marks("+", error=[0])))
    assert (found.decision, found.code, len(found.unseen)) == ("hold", Exit.INCOMPLETE, 70)


def test_it_goes_on_until_no_more_than_a_tenth_is_left_out():
    found = follow(*(side(marks(each, permanent=range(4))) for each in "-+"))
    assert (found.decision, len(found.left_out), len(found.unseen)) == ("ship", 4, 60)
