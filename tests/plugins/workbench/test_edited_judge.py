"""The live instruction's exam is reused only under the judges that graded it."""

from support.workbench import act, write_draft


def test_the_live_text_is_examined_again_after_a_checker_is_edited(
    start, support, evalkit, commands
):
    checks = evalkit.folder / "checks.py"
    checks.write_text("def ok(case, transcript): return False\n")
    client = start("judge=checker", "judge.checker.function=checks.py:ok")
    write_draft(client, "Answer.")

    for answer in ("False", "False", "True"):
        checks.write_text(f"def ok(case, transcript): return {answer}\n")
        act(client, "/edit/exam", cases="val")

    assert ["name=live" in line for line in commands] == [True, False, False, True, False]
