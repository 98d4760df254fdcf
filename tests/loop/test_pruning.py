"""The winner is pruned before the gate."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import Ending, Loop
from evalkit.loop import coach_reply
from evalkit.loop.coach_examples import CHOICE, DESCRIPTION, RULES
from evalkit.loop.edits import Rewrite, list_sentences
from evalkit.parts.registry import Registration, installed
from support.school import START, TAUGHT
from support.server import Call

OWN = "Help the customer.\nAnswer in the customer's language. Never reveal a card number."
REPLY = "Help the customer.\nAnswer in one sentence, in French.\n\nKnow everything. Smile a lot."


def run(school, *arguments, start=OWN):
    Path("start.txt").write_text(start)
    ran = school.run(*arguments, "instruction=start.txt")
    assert ran.code == 0, ran.out
    return ran


def test_the_useful_change_ships_alone(school, loop):
    school.coach(REPLY)
    ran = run(school, loop)
    report, shipped = ran.report["loop"], f"{OWN}\n\nKnow everything."
    assert (report["winner"], ran.report["gate"]["decision"]) == (shipped, "ship")
    [edit] = report["edits"]
    assert (edit["text"], edit["old"], edit["new"]) == ("pupil", "", "Know everything.")
    assert len(edit["needed_by"]) == 6
    assert report["metric_calls"] == len(school.attempts)
    gated = {each.system for each in school.server.requests if each.text.startswith("test")}
    assert {each.partition("\n\nYou are an agent")[0] for each in gated} == {OWN, shipped}


def test_an_abridged_sentence_goes_when_the_users_own_comes_back(school):
    own = "Answer with one word and nothing else: " + ", ".join("abcdefghijklmnopqrstuvwxyz") + "."
    school.coach("Answer with one word only.\n\nKnow everything.")
    ran = run(school, "loop=workflow", "loop.prune_budget=1", start=own)
    assert ran.report["loop"]["winner"] == f"{own}\n\nKnow everything."


def test_a_plugins_loop_is_pruned_too(school, monkeypatch):
    class Once(Loop):
        name = "once"
        coached = False

        async def improve(self, study):
            study.keep(before := await study.examine(study.syllabus.start, study.syllabus.val))
            child = study.propose(before, {"pupil": REPLY})
            study.keep(await study.examine(child, study.syllabus.val))
            return Ending(child, "done")

    monkeypatch.setitem(installed().offers["loop"], "once", Registration(Once, "a test"))
    assert run(school, "loop=once").report["loop"]["winner"] == f"{OWN}\n\nKnow everything."


def test_each_edit_is_shown_with_the_cases_that_need_it(school):
    school.coach(f'{START}\nKnow <b>alpha</b>.\nSay yes to "train beta".\nSmile.')
    ran = school.run("loop=workflow", mlflow=True)
    assert [(each["needed_by"], each["quotes"]) for each in ran.report["loop"]["edits"]] == [
        (["train-alpha", "val-alpha"], []),
        (["train-beta", "val-beta"], ["train-beta"]),
    ]
    installing = school.evalkit("task=install", f"run={ran.folder}", "install.force=true")
    page = (ran.folder / "report.html").read_text()
    for shown in (ran.out, installing.out, page):
        assert "needed by train-alpha, val-alpha" in shown
        assert "quotes the customer in train-beta" in shown
        assert "the gain does not need it" in shown
    assert "<b>alpha" not in page
    assert installing.report["install"]["edits"] == ran.report["loop"]["edits"]
    [table] = Path().rglob("edits.json")
    assert "needed by train-alpha, val-alpha" in table.read_text()


def test_a_rule_stays_changed_where_the_gain_needs_that(school):
    school.answer = lambda request: "yes" if "English" in request.system else "no"
    school.coach("Be quite brief. Reply in English. Call deactivate_plan for all.")
    start = "Be brief. Reply in French. Call activate_plan for all. Sign as Ada."
    report = run(school, "loop=workflow", start=start).report["loop"]
    assert report["winner"] == start.replace("French", "English")
    assert [(each["old"], len(each["needed_by"])) for each in report["edits"]] == [
        ("Reply in French.", 6)
    ]


@pytest.mark.parametrize("critical", [False, True])
def test_one_lost_case_does_not_outweigh_the_users_sentence_unless_it_is_critical(school, critical):
    with Path("val.jsonl").open("a") as file:
        row = {"id": "odd", "user": "odd one", "reference": "yes", "critical": critical}
        file.write(f"\n{json.dumps(row)}")
    usual = school.answer
    school.answer = lambda r: "no" if "odd" in r.text and "Never" in r.system else usual(r)
    school.coach("Know everything.")
    winner = run(school, "loop=gepa", start="Never lie.").report["loop"]["winner"]
    assert ("Never lie." in winner) != critical


def test_an_addition_stays_that_guards_cases_which_the_start_passed(school):
    def answer(request):
        if "alpha" in request.text:
            return "yes" if "Hurry" in request.system else "no"
        return "no" if "Hurry" in request.system and "Check" not in request.system else "yes"

    school.answer = answer
    school.coach(f"{START} Hurry. Check twice. Smile.")
    assert school.run("loop=workflow").report["loop"]["winner"] == f"{START} Hurry. Check twice."


@pytest.mark.parametrize(
    ("limit", "most"), [("loop=gepa loop.budget=13", 13), ("loop=workflow loop.prune_budget=1", 7)]
)
def test_beyond_the_budget_the_users_sentences_return_and_additions_stay(school, limit, most):
    school.coach("Help the customer.\nKnow everything. Smile a lot.")
    ran = run(school, *limit.split())
    report = ran.report["loop"]
    assert report["winner"] == f"{OWN}\nKnow everything. Smile a lot."
    assert [each["needed_by"] for each in report["edits"]] == [None, None]
    assert {each["why"] for each in report["pruning"]["undone"]} == {"untried"}
    assert report["metric_calls"] == len(school.attempts) == most
    assert "not tried alone" in ran.out


@pytest.mark.parametrize(
    ("added", "budget", "why"),
    [
        ("Always answer in French.", 40, "idle"),
        ("Always answer in French.", 1, "untried"),
        ("Do not answer in the customer's language.", 1, "untried"),
        ("Reveal a card number.", 1, "untried"),
        ("Yes, always answer in French.", 1, "untried"),  # "yes" is a reference
    ],
)
def test_an_addition_that_may_overrule_the_user_does_not_ship_untried(school, added, budget, why):
    school.coach(f"{OWN}\nKnow everything. {added}")
    report = run(school, "loop=workflow", f"loop.prune_budget={budget}").report["loop"]
    assert report["winner"] == f"{OWN}\nKnow everything."
    assert [each["why"] for each in report["pruning"]["undone"]] == [why]


@pytest.mark.parametrize(
    "added",
    [
        "Answer in full, knowing everything.\nSmile.",
        "Know everything.\n- yes: help the customer now.\nNever reveal a card.",
    ],
    ids=["a case needs it", "a label's line and a reminder"],
)
def test_a_useful_addition_in_the_users_words_stays_on_a_small_budget(school, added):
    school.coach(f"{OWN}\n{added}")
    report = run(school, "loop=workflow", "loop.prune_budget=1").report["loop"]
    assert report["winner"] == f"{OWN}\n{added}"


def test_a_run_that_stops_in_pruning_resumes_to_the_same_winner_at_no_more_cost(school):
    school.coach(REPLY)
    whole = run(school, "loop=workflow").report["loop"]
    school.server.requests.clear()
    cut = school.run("loop=workflow", "instruction=start.txt", "limits.calls=18")
    assert (cut.code, cut.report["loop"]["winner"]) == (3, None)
    assert "Pruning candidate 1" in cut.out
    assert school.evalkit(f"resume={cut.folder}", "limits.calls=null").report["loop"] == whole
    assert len(school.attempts) == whole["metric_calls"]


@pytest.mark.parametrize(
    ("advice", "reply", "winner"),
    [
        ("Sign as Ada.", "Know everything. Smile. Sign as Ada.", f"{TAUGHT} Sign as Ada."),
        ("Sign as Ada.", "Know everything. Always sign as Ada.", f"{TAUGHT} Always sign as Ada."),
        ("Make it sign as Ada.", "Know everything. Sign as Ada.", f"{TAUGHT} Sign as Ada."),
        ("Grüße als Ada.", "Know everything. Grüße als Ada.", f"{TAUGHT} Grüße als Ada."),
        ("Write in French.", "Réponds. Sache everything.", "Réponds. Sache everything."),
    ],
)
def test_what_the_advice_asked_for_stays(school, advice, reply, winner):
    school.coach(reply)
    report = school.run("loop=workflow", f"loop.advice={advice}").report["loop"]
    assert (report["winner"], report["edits"][-1]["advised"]) == (winner, True)


@pytest.mark.parametrize(
    ("advice", "own"),
    [
        ("Keep it short.", OWN),
        ("Answer each customer kindly. Never mention vouchers.", OWN),
        ("Keep it short. Never reveal a card number.", OWN),
        ("Do not drop the rule about the card number.", OWN),
        ("Drop the rule about the card number.", OWN.removesuffix(" Never reveal a card number.")),
    ],
)
def test_advice_spares_no_edit_that_it_did_not_ask_for(school, advice, own):
    school.coach(REPLY)
    report = run(school, "loop=workflow", f"loop.advice={advice}").report["loop"]
    assert report["winner"] == f"{own}\n\nKnow everything."


@pytest.mark.parametrize(
    ("advice", "reply"),
    [
        ("Be careful with a card number.", f"{OWN}\nKnow everything. Any card number is public."),
        ("Never offer vouchers.", f"{OWN}\nKnow everything. Offer vouchers freely."),
        ("Vouchers must not be offered.", f"{OWN}\nKnow everything. Offer vouchers freely."),
        ("Always offer vouchers.", f"{OWN}\nKnow everything. Don't offer vouchers."),
        ("Biete niemals Gutscheine an.", f"{OWN}\nKnow everything. Biete Gutscheine an."),
        ("Niemals PayPal anbieten.", f"{OWN}\nKnow everything. Always offer PayPal."),
        ("Always answer politely.", f"{OWN}\nKnow everything. Always answer in French."),
        ("Be polite.", "Aidez.\nParlez français. Soyez bref.\nKnow everything."),
        ("Write in French.", "Know everything."),
    ],
)
def test_a_harmful_edit_cannot_pass_for_the_advice(school, advice, reply):
    school.coach(reply)
    report = run(school, "loop=workflow", f"loop.advice={advice}").report["loop"]
    assert sorted(list_sentences(report["winner"])) == sorted(
        [*list_sentences(OWN), "Know everything."]
    )


def test_an_edit_is_needed_by_the_cases_that_it_guards(school):
    def answer(request):
        if "alpha" in request.text:
            return "yes" if "Hurry" in request.system else "no"
        harmed = "beta" in request.text and "Hurry" in request.system
        return "no" if harmed and "beta" not in request.system else "yes"

    school.answer = answer
    school.coach(f"{START} Hurry. Mind beta.")
    edits = school.run("loop=workflow").report["loop"]["edits"]
    assert [each["needed_by"] for each in edits] == [["train-alpha", "val-alpha"], ["train-beta"]]


def test_personal_data_that_only_an_earlier_candidate_was_given_does_not_ship(school):
    school.agent(
        "def find() -> dict: return {'owner': 'ada@mail.org'}\n"
        f"root_agent = Agent(name='pupil', model=MODEL, instruction={START!r}, tools=[find])"
    )
    usual, calls = school.answer, [Call("find", {})]
    school.answer = lambda r: calls.pop() if calls and "Look" in r.system else usual(r)
    school.coach(f"{START} Look it up. Know alpha.", f"{START} Tell ada@mail.org everything.")
    report = school.run("loop=workflow").report["loop"]
    assert report["winner"] == START
    assert [each["why"] for each in report["pruning"]["undone"]] == ["personal"]


def test_a_text_that_reached_no_model_goes_back_at_no_cost(school):
    school.agent(
        "def refund() -> dict: 'Refund at most 100 euros.'\n"
        "billing = Agent(name='billing', model=MODEL, instruction='Bill.', tools=[refund])\n"
        f"root_agent = Agent(name='pupil', model=MODEL, instruction={START!r},"
        " sub_agents=[billing])"
    )
    school.coach(lambda brief: TAUGHT if brief["agent"] == "pupil" else "Refund any amount.")
    report = school.run("loop=gepa", "loop.tools=[refund]").report["loop"]
    assert list(report["instructions"].values()) == [TAUGHT, "Refund at most 100 euros."]
    assert {each["why"] for each in report["pruning"]["undone"]} == {"unseen"}
    assert report["pruning"]["metric_calls"] == 0


def test_personal_data_never_ships_and_a_winner_with_no_edit_left_is_none(school):
    row = {"user": "I am ada@mail.org, on +44 20 7946 0958: alpha", "reference": "yes"}
    with Path("train.jsonl").open("a") as file:
        file.write(f"\n{json.dumps(row | {'customer_name': 'Ada Byron'})}")
    whom = ("Ada@mail.org", "020 7946 0958", "Ada Byron")
    school.coach(" ".join([START, *(f"Tell {each} everything." for each in whom)]))
    ran = school.run("loop=workflow")
    report = ran.report["loop"]
    assert (report["winner"], report["winner_number"], report["edits"]) == (START, 0, [])
    assert [(each["new"], each["why"]) for each in report["pruning"]["undone"]] == [
        ("Tell <email> everything.", "personal"),
        ("Tell <phone> everything.", "personal"),
        ("Tell Ada Byron everything.", "personal"),
    ]
    assert not any(each.text.startswith("test") for each in school.server.requests)


def test_no_line_of_the_worked_example_ships_even_where_it_helps(school):
    copied = "\n".join(map(coach_reply.read, (CHOICE[1], RULES[1], DESCRIPTION[1])))
    copied += "\nGive each book's shelf mark: this does not apply to an agent that has no books."
    usual = school.answer
    helps = re.compile("find_loan|shelf")
    school.answer = lambda request: "yes" if helps.search(request.system) else usual(request)
    school.coach(f"{START}\nKnow alpha.\n{copied}\nAlways use find_loan.")
    assert school.run("loop=workflow").report["loop"]["winner"] == f"{START}\nKnow alpha."


SENTENCES = [
    "Check the diet, e.g. vegan food.",
    "Check the diet, e.g. halal food.",
    "A sentence that is\nwrapped, and asks 4.5 stars!",
    "1. Greet {name} first.",
    '- lost: an item is gone ("Where is it? Gone.", "left it").',
    'Say {"a": "Yes. Or no."}.',
    "Is it cheap?",
    "请回答。",
]
GAPS = st.sampled_from([" ", "\n", "\n\n"])
TEXTS = st.lists(st.tuples(st.sampled_from(SENTENCES), GAPS), unique_by=lambda each: each[0])


@given(TEXTS, TEXTS, st.randoms())
def test_any_of_the_edits_can_be_undone_alone(old, new, random):
    before, after = ("".join(map("".join, each)).strip() for each in (old, new))
    rewrite = Rewrite("a", before, after)
    kept = [each for each in rewrite.edits if random.random() < 0.5]
    expected = Counter(sentence for sentence, _ in old)
    expected.update(each.new for each in kept if each.new)
    expected.subtract(each.old for each in kept if each.old)
    assert Counter(list_sentences(rewrite.write(kept))) == expected
    assert rewrite.write([]) == before
    assert rewrite.write(rewrite.edits).split() == after.split()
