"""The first wrong step of a failure. `root` hands to `billing` and `tech`, and may ask `aide`."""

import pytest

from evalkit import (
    Attempt,
    Case,
    Details,
    Exchange,
    ExpectedCall,
    ToolCall,
    Transcript,
    Turn,
    Verdict,
)
from evalkit.core.alignment import CallRule
from evalkit.core.blame import Blame, find_blame
from evalkit.core.route import TRANSFER, Team
from evalkit.core.transcript import Crash, ModelCall

TOOLS = {"root": ["aide"], "billing": ["find", "refund", "cancel"], "tech": ["find", "reset"]}
TARGETS = {"root": ["billing", "tech"], "billing": ["tech", "vat"], "tech": ["billing"]}
TEAM = Team(
    ["vat", "aide.tools.look", *(f"{agent}.tools.{t}" for agent in TOOLS for t in TOOLS[agent])]
)
WRONG = Verdict(status="failed", score=0, reasons=["Not the reference."])


def to(agent, by="root"):
    return ToolCall(name=TRANSFER, args={"agent_name": agent}, agent=by)


def call(name, by="billing", result=None, **args):
    return ToolCall(name=name, args=args, agent=by, result=result)


def turn(*calls, by=None, remote=False):
    """`by` answers. By default it is the last agent to be handed to."""
    handed = [each.args["agent_name"] for each in calls if each.name == TRANSFER]
    speaker = by or (["root", *handed][-1])

    def ask(agent, text=""):
        schema = {"properties": {"agent_name": {"enum": TARGETS.get(agent, [])}}}
        declared = [{"name": name} for name in TOOLS.get(agent, ())]
        declared += [{"name": TRANSFER, "parameters": schema}] * (agent in TARGETS)
        tools = None if remote else [{"function_declarations": declared}]
        return ModelCall(model="m", agent=agent, text=text, tools=tools)

    asked = [*(ask(each.agent) for each in calls), ask(speaker, "Done.")]
    return Exchange(user="Hi", response="Done.", tool_calls=list(calls), model_calls=asked)


def judged(status="failed", **rule):
    details = Details(call_rule=CallRule(**rule))
    return Verdict(status=status, score=status == "passed", details=details)


def by_state(expected, status="failed"):
    return Verdict(status=status, score=0, details=Details(expected_changes=expected))


def change(path, value):
    return {"op": "replace", "path": path, "value": value}


def blame(expected, made, *verdicts, later=(), **transcript):
    """`later` holds more turns, each as its expected calls and its exchange."""
    pairs = [(expected, made), *later]
    turns = [
        Turn(user="Hi", calls=due and [ExpectedCall(name=c.name, args=c.args) for c in due])
        for due, _ in pairs
    ]
    attempt = Attempt(
        case=Case(id="a", turns=turns),
        transcript=Transcript(turns=[each for _, each in pairs], **transcript),
        verdicts={str(n): each for n, each in enumerate(verdicts or [WRONG])},
    )
    return find_blame(attempt, TEAM)


REFUND, FIND, BILLING = call("refund", order="A1"), call("find", order="A1"), to("billing")
DOWN = call("find", result={"error": "down"}, order="A1")
EXACT = judged(match="EXACT")
STEPS = {
    "another agent": ([BILLING], turn(to("tech")), [], ("hand_off", "root", "billing", "tech")),
    "no hand-off": ([BILLING], turn(), [], ("hand_off", "root", "billing", "")),
    "a tool's only owner": (
        [REFUND],
        turn(to("tech")),
        [],
        ("hand_off", "root", "billing", "tech"),
    ),
    "a tool with two owners": ([FIND], turn(), [judged()], ()),
    "the second hop": ([to("vat")], turn(BILLING), [], ("hand_off", "billing", "vat", "")),
    "a needless hand-off": ([], turn(BILLING), [EXACT], ("hand_off", "root", "", "billing")),
    "a detour": (
        [BILLING],
        turn(to("tech"), to("billing", "tech")),
        [EXACT],
        ("hand_off", "root", "billing", "tech"),
    ),
    "a hand-off that the case forgot": ([REFUND], turn(BILLING, REFUND), [EXACT], ()),
    "passing the work on": (
        [REFUND],
        turn(BILLING, to("tech", "billing")),
        [judged()],
        ("hand_off", "billing", "", "tech"),
    ),
    "an AgentTool": (
        [call("aide")],
        turn(BILLING),
        [judged()],
        ("hand_off", "root", "aide", "billing"),
    ),
    "another tool": (
        [REFUND],
        turn(BILLING, call("cancel")),
        [EXACT],
        ("tool", "billing", "refund", "cancel"),
    ),
    "no tool": ([REFUND], turn(BILLING), [judged()], ("tool", "billing", "refund", "")),
    "a forbidden tool": (
        None,
        turn(BILLING, REFUND),
        [judged(forbidden=["refund"])],
        ("tool", "billing", "", "refund"),
    ),
    "an argument": (
        [REFUND],
        turn(BILLING, call("refund", order="B2")),
        [judged()],
        ("argument", "billing", "", "refund"),
    ),
    "an argument that no judge compares": ([REFUND], turn(BILLING, call("refund")), [], ()),
    "giving up at an error": (
        [FIND, REFUND],
        turn(BILLING, DOWN),
        [judged()],
        ("tool_error", "billing", "", "find"),
    ),
    "answering past an error": (
        [FIND],
        turn(BILLING, DOWN),
        [],
        ("tool_error", "billing", "", "find"),
    ),
    "the answer": (
        [REFUND],
        turn(BILLING, REFUND),
        [judged("passed"), WRONG],
        ("answer", "billing"),
    ),
    "an answer after a call that nobody vouches for": (
        [REFUND],
        turn(BILLING, FIND, REFUND),
        [judged("passed"), WRONG],
        (),
    ),
    "a case that states no calls": (None, turn(BILLING), [], ()),
    "an agent with no choice": (None, turn(by="vat"), [], ("answer", "vat")),
    "a limit": (
        [],
        turn(),
        [Verdict(status="failed", score=0, reasons=["Over max_seconds (3 s, against 2)"])],
        (),
    ),
}


@pytest.mark.parametrize(("expected", "made", "verdicts", "found"), STEPS.values(), ids=STEPS)
def test_the_first_wrong_step(expected, made, verdicts, found):
    assert blame(expected, made, *verdicts) == Blame(*found)


def test_a_wrong_answer_in_an_earlier_turn_comes_first():
    later = [([REFUND], turn(BILLING))]
    first = Verdict(status="failed", score=0, reasons=["Not the reference. (turn 1)"])
    assert blame([], turn(), judged(), first, later=later) == Blame("answer", "root")
    assert blame([], turn(), judged(), WRONG, later=later) == Blame("tool", "billing", "refund")


def test_an_answer_that_may_repeat_an_inner_agent_names_nobody():
    made = turn(call("aide", "root"))
    made.model_calls.insert(1, ModelCall(model="m", agent="aide", text="It is 5.", tools=[]))
    assert blame([call("aide")], made) == Blame("answer")


def test_a_call_that_a_crash_cut_off_is_not_missing():
    made, crash = turn(BILLING, FIND), {"fault": "It raised."}
    in_tool = Crash(type="KeyError", site="tool find")
    assert blame([FIND, REFUND], made, **crash, crash=in_tool).step == "tool_error"
    assert blame([FIND, REFUND], made, **crash, crash=Crash(type="KeyError")) == Blame()
    invented = turn(call("refund", "root"))
    assert blame(None, invented, **crash) == Blame("tool", "root", actual="refund")


def test_nothing_is_blamed_on_what_a_remote_agent_does_not_show():
    made, hidden = turn(call("aide", "root"), remote=True), {"inner_calls": "why"}
    assert blame([BILLING], turn(remote=True), unseen={"calls": "why"}) == Blame()
    assert blame([call("look")], made, unseen=hidden) == Blame()
    assert blame([call("aide")], made, unseen=hidden) == Blame("answer")
    wrong = turn(to("tech"), remote=True)
    assert blame([BILLING], wrong, unseen=hidden) == Blame("hand_off", "root", "billing", "tech")


def test_by_state_any_route_is_right():
    due, expected = [change("/A1/status", "refunded")], [FIND, REFUND]

    def after(made, changes, status="failed", more=()):
        return blame(expected, made, by_state(due, status), *more, changes=changes)

    assert after(turn(BILLING, REFUND), due, "passed", [WRONG]) == Blame("answer", "billing")
    other = turn(BILLING, call("find", order="C3"), call("refund", order="B2"))
    wrong = after(other, [change("/B2/status", "refunded")])
    assert wrong == Blame("argument", "billing", actual="refund")
    assert after(turn(BILLING, FIND, call("cancel")), []) == Blame("tool", "billing", "refund")
    assert after(turn(BILLING), []) == Blame()  # either call may be the one that it needed
    more = [*due, change("/A1/open", False)]
    extra = after(turn(BILLING, FIND, REFUND, call("cancel")), more)
    assert extra == Blame("tool", "billing", actual="cancel")
    assert after(turn(BILLING, FIND, FIND, REFUND, call("cancel")), more) == Blame()
