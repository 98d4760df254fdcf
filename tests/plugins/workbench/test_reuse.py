"""The exam of the live instruction is reused only for the same version of the agent."""

import pytest

from support.priced import EDITS, Till
from support.workbench import examine_draft, words, write_draft


@pytest.mark.parametrize("edit", ["tools/price.py", "../till_stock.py", "texts/system.md"])
def test_the_live_instruction_is_examined_again_after_a_change(
    evalkit, server, start, commands, monkeypatch, edit
):
    till = Till(evalkit.folder, server, monkeypatch)
    till.edit("till/agent.py", "instruction=instruct", "instruction=instruct(None)")
    till.edit("till/cases.csv", "b,toaster,40", "\n".join(f"c{n},pan {n},40" for n in range(11)))
    client = start()
    write_draft(client, "Help the customer!")

    def count_live_exams():
        [cases, *_] = client.workbench.project.cases.splits or ["all"]
        examine_draft(client, cases)
        return sum("name=live" in line for line in commands)

    assert count_live_exams() == 1
    till.edit_what_is_not_the_agent()
    till.edit("till/agent.py", "till", "till")  # saved, and no different
    assert count_live_exams() == 1
    assert "This result is old" not in words(client.get("/edit"))
    till.edit(*EDITS[edit])
    assert "This result is old" in words(client.get("/edit"))
    assert count_live_exams() == 2
    assert "This result is old" not in words(client.get("/edit"))
    till.forget()
