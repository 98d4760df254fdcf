"""The winner is pruned before the gate."""

from pathlib import Path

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
