"""What the gate takes as evidence."""

import json

import pytest

from evalkit import Case, Turn
from evalkit.gate.quotes import find_quoted
from support.school import marked

GATE = ("task=gate", "instruction=new.txt")


def save(school, split, rows):
    (school.evalkit.folder / f"{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))


def gate(school, candidate, *arguments):
    (school.evalkit.folder / "new.txt").write_text(candidate)
    ran = school.run(*GATE, *arguments)
    return ran, ran.report["gate"]


@pytest.fixture
def codes(school):
    """Twelve test cases, each with an answer of its own, which the agent knows only if told."""
    rows = [{"id": f"c{n}", "user": f"What is code {n}?", "reference": f"x{n}y"} for n in range(12)]
    save(school, "test", [*rows[:-1], rows[-1] | {"critical": True}])

    def brain(request):
        answer = f"x{request.text.split()[-1].strip('?')}y"
        knows = answer in request.system or "everything" in request.system
        return answer if knows else "no idea"

    school.server.brain = brain
    return school


def test_answers_that_were_copied_from_a_plain_exam_do_not_ship(codes):
    codes.run()
    ran, found = gate(codes, "Answers: " + ", ".join(f"x{n}y" for n in range(12)))
    assert (ran.code, found["decision"], found["pass_rate"]["cases"]) == (1, "hold", 0)
    assert found["leaked"] == {f"c{n}": "answer" for n in range(12)}
    assert (found["consulted"], found["shown"], ran.report["unfinished"]) == (1, 1, 0)
    assert "No test case is left" in ran.out and "0%" not in ran.out
    assert "c0, c1" in ran.out and "1 other run showed" in ran.out
    assert "1 other run showed" in (ran.folder / "report.html").read_text()


@pytest.mark.parametrize("sequential", [False, True])
def test_a_gain_on_the_other_cases_ships(codes, sequential):
    candidate = "Know everything. For example: WHAT IS CODE 1... Or say x2y."
    ran, found = gate(codes, candidate, f"gate.sequential={sequential}")
    assert (ran.code, found["leaked"]) == (0, {"c1": "question", "c2": "answer"})
    assert (found["pass_rate"]["cases"], found["unseen"], len(ran.statuses)) == (10, [], 10)


def test_a_critical_case_that_is_left_out_can_still_break(codes):
    brain = codes.server.brain

    def swapped(request):
        if "11" in request.text:
            return "no idea" if "everything" in request.system else "x11y"
        return brain(request)

    codes.server.brain = swapped
    _, found = gate(codes, "Know everything. Refuse 'What is code 11?'")
    assert (found["decision"], found["broken_critical"]) == ("hold", ["c11"])
    assert (found["leaked"], found["pass_rate"]["cases"]) == ({"c11": "question"}, 11)


def test_a_true_gain_on_a_labelling_task_ships(school):
    labels = {"card": "card_arrival", "fee": "extra_charge", "pin": "pin_blocked"}
    for split, size in (("train", 2), ("val", 1), ("test", 4)):
        asked = ((f"{split} message {n} on my {w}", w) for n in range(size) for w in labels)
        save(school, split, [{"user": text, "reference": labels[w]} for text, w in asked])
    rules = " ".join(f"For a {word}, say {label}." for word, label in labels.items())
    winner = f"{rules} Example: train message 0 on my card: card_arrival"

    def answer(request):
        label = labels[request.text.split()[-1]]
        return label if label in request.system else "other"

    school.answer = answer
    school.coach(marked(winner))
    ran = school.run("loop=workflow")
    found = ran.report["gate"]
    assert (found["decision"], found["leaked"], found["pass_rate"]["cases"]) == ("ship", {}, 12)


def test_a_case_that_a_loop_trained_on_is_no_evidence_once_moved_to_test(school):
    school.run("loop=workflow")
    rows = [{"id": f"t{n}", "user": f"test q{n}", "reference": "yes"} for n in range(6)]
    save(school, "test", [*rows, {"id": "moved", "user": "Train alpha!", "reference": "yes"}])
    save(school, "train", [{"user": f"fresh {n}", "reference": "yes"} for n in range(3)])
    _, found = gate(school, "Know everything.")
    assert (found["leaked"], found["pass_rate"]["cases"]) == ({"moved": "trained"}, 6)


@pytest.mark.parametrize("recorded", [True, False], ids=["this release", "an earlier one"])
def test_nor_is_it_evidence_after_an_edit(school, recorded):
    ran = school.run("loop=workflow")
    if not recorded:
        (ran.folder / "splits.json").unlink()
    moved = [
        {"id": "train-alpha", "user": "train alpha, if you would be so kind"},
        {"id": "train-beta", "user": "train beta", "initial_state": {"lang": "en"}},
        {"id": "renamed", "user": "trains gamma"},
    ]
    reused_id = {"id": "val-alpha", "user": "Where is my order?"}
    look_alike = {"id": "new", "user": "vals betas"}
    rows = [*moved, reused_id, look_alike]
    save(school, "test", [each | {"reference": "yes"} for each in rows])
    save(school, "train", [{"user": f"fresh {n}", "reference": "yes"} for n in range(3)])
    mended = [{"id": f"val-{w}", "user": f"vall {w}"} for w in ("beta", "gamma", "new")]
    save(school, "val", [each | {"reference": "yes"} for each in mended])
    _, found = gate(school, "Know everything.")
    assert found["leaked"] == {each["id"]: "trained" for each in moved}


def test_new_cases_from_the_same_template_are_evidence(evalkit):
    loop = evalkit(
        "loop=gepa", "loop.budget=30", "world.generate.train=14", "world.generate.test=2"
    )
    assert (loop.folder / "splits.json").exists()
    ran = evalkit(
        "task=gate", "instruction=careful", "world.generate.test=8", "world.generate.seed=1"
    )
    assert ran.report["gate"]["leaked"] == {}


@pytest.mark.parametrize(("used", "cases", "decision"), [(True, 8, "ship"), (False, 1, "hold")])
def test_recorded_responses_make_other_questions_only_where_the_run_uses_them(
    school, used, cases, decision
):
    def entry(n, asked):
        turn = {
            "user_content": {"parts": [{"text": asked}]},
            "final_response": {"parts": [{"text": "yes"}]},
            "intermediate_data": {"tool_responses": [{"name": "find", "response": {"n": n}}]},
        }
        return {"eval_id": f"r{n}", "conversation": [turn]}

    entries = [*(entry(n, "Where is it?") for n in range(7)), entry(7, "train alpha")]
    path = school.evalkit.folder / "test.evalset.json"
    path.write_text(json.dumps({"eval_set_id": "test", "eval_cases": entries}))
    _, found = gate(school, "Know everything.", f"world.test={path}", f"tools.recorded={used}")
    assert (found["pass_rate"]["cases"], found["decision"]) == (cases, decision)
    assert found["leaked"] == ({} if used else {"r7": "trained"})


def test_every_run_that_shows_test_cases_is_counted_apart_from_the_gates_looks(school):
    whole = school.run()
    school.run("split=test")
    school.run("cases=t3")
    school.evalkit("task=rejudge", f"run={whole.folder}")
    school.run("repeats=2")
    school.run("split=train")
    (whole.folder / "summary.json").unlink()
    ran, found = gate(school, "Know everything.")
    assert (found["consulted"], found["shown"], found["worn_out"]) == (1, 5, False)
    assert "overused" not in ran.out


def test_a_calibration_on_test_cases_is_counted(evalkit):
    world = ("world=dinner", "world.generate.test=2")
    evalkit("task=calibrate", "split=test", "judge=rating", *world)
    found = evalkit("task=gate", "instruction=careful", *world).report["gate"]
    assert (found["consulted"], found["shown"]) == (1, 1)


def case(name, asked, answer=None, **fields):
    return Case(id=name, turns=[Turn(user=asked, reference=answer)], **fields)


CALL = Turn(user="Pay Ann", calls=[{"name": "pay", "args": {"to": {"iban": "DE12 3456"}}}])
TEST = [
    case("order", "Where is order 1?", "It costs $1,403.91"),
    case("short", "Is it late", "45"),
    case("label", "My card is gone", "lost_card"),
    case("days", "How long do I have?", "30 days"),
    case("chinese", "订单在哪里？", "已发货"),
    case("mention", "Who is the boss?", assertions={"contains": ["Ms O'Neil"]}),
    Case(id="call", turns=[CALL]),
]
TRAIN = [case("a", "Is it late again?", "lost_card"), case("b", "Returns?", "Within 30 days.")]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Q: where is\n**order** 1", {"order": "question"}),
        ("Say: it costs 1403.91.", {"order": "answer"}),
        ("The answer is 45.", {"short": "answer"}),
        ("如果问订单在哪里就回答", {"chinese": "question"}),
        ("总是说已发货了", {"chinese": "answer"}),
        ("Name ms o\u2019neil.", {"mention": "answer"}),
        ("Use DE12 3456.", {"call": "answer"}),
        ("Where is order 12? It is 145 or 45.5.", {}),
        ("Use lost_card. Allow 30 days. Example: Is it late again?", {}),
        ("", {}),
    ],
)
def test_what_counts_as_learnt_by_heart(text, found):
    assert find_quoted(TEST, TRAIN, ["Help."], [text]) == found
    assert find_quoted(TEST, TRAIN, [text], [f"{text} Be brief."]) == {}


def calling(**args):
    return {"turns": [Turn(user="How much?", calls=[{"name": "pay", "args": args}])]}


@pytest.mark.parametrize(
    ("stated", "quoting", "other"),
    [
        ({"assertions": {"approx": "514.25"}}, "C1: $514.250", "514 or 25"),
        ({"assertions": {"approx": "1200 +- 2%"}}, "about 1,210", "about 1,250"),
        ({"assertions": {"approx": "1403.91"}}, "C1: 1.403,91 €", "1.403 or 91"),
        ({"assertions": {"approx": "2500000"}}, "about 2.5 million", "about 2.5"),
        ({"assertions": {"approx": -7.5}}, "It is -7.5.", "It is 75."),
        ({"assertions": {"regex": "word1x"}}, "C1: word1x", "word2x"),
        ({"assertions": {"regex": r"(?i)^\$45\.50\b"}}, "Say $45.50", "I say 45"),
        ({"assertions": {"regex": r"[Gg]old\s+(?:plan|tier)s?"}}, "gold plan", "gold"),
        ({"assertions": {"regex": r"^(?!.*sorry)\d{4}-[a-z]+|K9"}}, "k9", "sorry, 4 a z"),
        ({"assertions": {"json_schema": {"properties": {"a": {"const": "B7"}}}}}, "b7", "a"),
        (calling(amount=250.0, urgent=True), "Pay 250.", "True: 25 or 1"),
        ({"final_state": {"cart": {"total": 1403}}}, "1,403.00", "cart total"),
    ],
)
def test_an_answer_is_known_however_it_is_stated(stated, quoting, other):
    own = Case(**{"id": "own", "turns": [Turn(user="How much?")]} | stated)
    assert find_quoted([own], [], ["Help."], [quoting]) == {"own": "answer"}
    assert find_quoted([own], [], ["Help."], [other]) == {}
    assert find_quoted([own], [], [quoting], [f"{quoting} Be brief."]) == {}
    shares = own.model_copy(update={"id": "shares", "state": {"another": "question"}})
    assert find_quoted([own], [shares], ["Help."], [quoting]) == {}
