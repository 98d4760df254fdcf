def test_ask_answers_what_no_judge_can_grade(evalkit):
    (evalkit.folder / "ask.csv").write_text("id,question\nhello,Good evening\n")

    ran = evalkit("task=ask", "ask.file=ask.csv")

    assert (ran.code, ran.statuses) == (0, {"hello": "skipped"}), ran.out
    assert f"Agent: {ran.report['cases'][0]['response']}" in ran.out
    assert ran.report["model"]["calls"] == 1
    assert "needs ask.file" in evalkit("task=ask").out
    assert "Drop cases=" in evalkit("task=ask", "ask.file=ask.csv", "cases=p1").out
