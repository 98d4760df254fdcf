"""The live instruction's exam is reused only under the judges that graded it."""

from support.workbench import examine_draft, write_draft


def test_the_live_text_is_examined_again_after_a_checker_is_edited(
    start, support, evalkit, commands
):
    checks = evalkit.folder / "checks.py"
    checks.write_text("def ok(case, transcript): return False\n")
    client = start("judge=checker", "judge.checker.function=checks.py:ok")
    write_draft(client, "Answer.")

    for answer in ("False", "False", "True"):
        checks.write_text(f"def ok(case, transcript): return {answer}\n")
        examine_draft(client, "val")

    paid = [line for line in commands if "dry_run=true" not in line]
    assert ["name=live" in line for line in paid] == [True, False, False, True, False]
