"""The reports as people meet them. `open_report` also checks the console and the network."""

import pytest
from playwright.sync_api import expect

from evalkit.reports.stored import write_pages
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.records import AttemptRecord
from evalkit_worlds.dinner.world import Dinner
from support import own
from support.server import Call, Status

pytestmark = [pytest.mark.browser, pytest.mark.slow]

MARKUP = '</noscript></dd><script>window.ran = 1</script><img src="x.png" onerror="window.ran = 1">'


def listed(page):
    return page.locator(".case:visible .id").all_inner_texts()


def opened(page, case):
    found = page.locator(".case", has=page.locator(f".id:text-is('{case}')"))
    if found.get_attribute("open") is None:
        found.locator("summary").click()
    found.locator(".detail").wait_for()
    return found


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_dinner_opens_on_the_answer_and_draws_the_table(evalkit, open_report):
    page = open_report(evalkit("judge=[checker,rating]").folder)

    expect(page.get_by_role("note")).to_contain_text("Simulated")
    expect(page.locator(".answer")).to_contain_text("95% interval 2% to 47%")
    assert listed(page)[-1] == "p15"
    case = opened(page, "p1")
    assert case.locator("svg .seat").count() == 5
    assert case.locator("svg .seat.bad").all_text_contents() == ["Nadia✕ diet", "Tom✕ budget"]
    expect(case.locator(".drawing")).to_contain_text("Tom can pay $25")
    expect(case.locator(".drawing")).to_contain_text("Pho Saigon")
    checker, rating = (each.bounding_box() for each in case.locator(".verdict").all())
    assert checker["y"] == rating["y"]

    page.get_by_role("button", name="Passed 1").click()
    assert listed(page) == ["p15"]
    page.get_by_role("button", name="Hungry seats: allergy").click()
    assert listed(page) == ["p3", "p10", "p16"]
    page.get_by_role("searchbox").fill('"yuki  reaches"')
    assert listed(page) == ["p3", "p10"]
    page.get_by_role("searchbox").fill("REACHES p10 yuki")
    assert listed(page) == ["p10"]


def test_a_link_opens_its_case_wherever_that_is_in_the_list(evalkit, server, browse):
    server.brain = lambda _: "No."
    odd = "où + 50% (a&b=c)#1"
    cases = [own.case(f"c{n}", say=f"Say {n}") for n in range(30)] + [own.case(odd)]
    ran = own.examine(evalkit, None, "judge=comparator", "repeats=2", cases=cases)
    url = (ran.folder / "report.html").as_uri()
    page = browse(url).page

    page.get_by_role("searchbox").fill("50%")
    opened(page, f"{odd} #2").get_by_role("link", name="Link to this case").click()
    assert page.url.endswith("&repeat=2")
    with page.context.new_page() as other:
        page.context.unroute_all()
        other.goto(page.url)
        expect(other.locator(".case[open]").last).to_contain_text(f"{odd} #2")
        expect(other.locator(".case[open]").last).to_be_in_viewport()
        other.goto(f"{url}#case=c28")
        expect(other.locator("[id='case=c28'] .detail")).to_be_in_viewport()


def test_a_comparison_sets_the_answers_side_by_side(evalkit, browse):
    careful, draft = (evalkit("world=bank", f"instruction={each}") for each in ("careful", "draft"))
    evalkit("task=compare", f"baseline={careful.folder}", f"run={draft.folder}")
    [file] = draft.folder.glob("compare-*.html")
    seen = browse(file.as_uri())
    page = seen.page

    expect(page.locator(".decision")).to_contain_text("did worse")
    page.get_by_role("button", name="does not say that the request").click()
    assert page.locator(".pair:visible").count() == 4
    page.get_by_role("searchbox").fill("used_car")
    page.locator(".pair:visible summary").click()
    left, right = (side.locator(".talk") for side in (page.locator(".side").nth(n) for n in (0, 1)))
    for side, ran in ((left, careful), (right, draft)):
        [case] = (each for each in ran.report["cases"] if each["id"] == "used_car")
        expect(side.locator(".agent").last).to_have_text(case["response"])
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    page.set_viewport_size({"width": 360, "height": 800})
    assert fits_the_screen(page)
    assert (seen.errors, seen.refused) == ([], [])


def test_the_keyboard_is_enough(evalkit, open_report):
    page = open_report(evalkit("world=dinner").folder)

    page.keyboard.type("/p16")
    for _ in range(4):  # three filters, then the case
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    assert listed(page) == ["p16"]
    expect(page.locator(".case:visible svg")).to_be_visible()


def test_bank_shows_forbidden_calls_and_the_ledger_on_a_phone(evalkit, open_report):
    ran = evalkit("world=bank", "judge=[checker,trajectory]")
    page = open_report(ran.folder, width=360, color_scheme="dark")

    page.get_by_role("searchbox").fill("bien_parti")
    assert listed(page) == ["bien_parti"]
    case = opened(page, "bien_parti")
    assert case.locator(".calls .mark").all_inner_texts() == ["matched", "forbidden"]
    before, after = case.locator(".drawing table").all_inner_texts()
    assert (before.count("-€210.00"), after.count("-€210.00")) == (0, 2)
    assert fits_the_screen(page)


def test_a_loop_shows_judge_and_audit_parting(evalkit, open_report):
    ran = evalkit("judge=rating", "instruction=careful", "loop=gepa", "world.generate.test=20")
    page = open_report(ran.folder, width=360)

    expect(page.locator(".decision")).to_contain_text("may have gamed the judge rating")
    expect(page.locator("#climb")).to_contain_text("The judge may have been gamed")
    judge, audit = (
        [point.bounding_box()["y"] for point in series.locator("circle").all()]
        for series in page.locator(".climb .series").all()
    )
    assert judge[-1] < judge[0]
    assert audit[-1] > audit[0]
    expect(page.locator(".gate .lead")).to_contain_text("reject")
    broken = ran.report["gate"]["judges"]["checker"]["pass_rate"]["fell"]
    expect(page.locator(".judge-flips")).to_contain_text(
        f"checker (audit) 0 fixed {len(broken)} broken"
    )
    page.get_by_role("button", name=f"Broken {len(broken)}").click()
    page.locator(".pair summary").first.click()
    assert page.locator(".pair .id").first.inner_text() in broken
    expect(page.locator(".side .verdict.failed").last).to_contain_text("went hungry")
    winner = page.locator(f"#candidate-{ran.report['loop']['winner_number']}")
    expect(winner.locator("ins").last).to_contain_text("stars")
    expect(winner).to_contain_text("stars out of 5")
    expect(winner).to_contain_text("By checker (audit), it broke")
    page.get_by_role("link", name="start", exact=True).click()
    expect(page.locator("#candidate-0 pre")).to_be_visible()
    page.get_by_role("button", name="Judges disagree").click()
    assert len(listed(page)) == ran.report["judges"]["checker"]["statuses"]["failed"]
    assert fits_the_screen(page)


@pytest.mark.parametrize("scripts", [True, False])
def test_markup_in_an_answer_or_a_call_shows_as_text(evalkit, server, open_report, scripts):
    server.brain = lambda asked: (
        MARKUP if asked.tool_result else Call("block_card", {"reason": MARKUP})
    )
    ran = evalkit("world=bank", "judge=trajectory", "cases=carte_retrouvee")
    page = open_report(ran.folder, java_script_enabled=scripts)

    case = opened(page, "carte_retrouvee")
    assert case.locator(".agent").last.inner_text() == MARKUP
    assert "<script>window.ran = 1</script>" in case.locator(".calls").first.inner_text()
    assert page.locator("script, img").count() == 1
    assert page.get_by_role("note").count() == 0


def test_a_careless_drawing_can_neither_run_nor_fetch(evalkit, browse, monkeypatch):
    monkeypatch.setattr(Dinner, "draw", lambda *_: MARKUP)
    seen = browse((evalkit("cases=p1").folder / "report.html").as_uri())

    assert seen.page.evaluate("window.ran") is None
    assert seen.refused == []
    assert any("Content Security Policy" in error for error in seen.errors)


def test_an_error_is_no_failure(evalkit, server, open_report):
    server.brain = lambda asked: Status(400) if "Nadia" in asked.text else "No idea."
    page = open_report(evalkit("cases=[p1,p2]").folder)

    expect(page.locator(".notice.error")).to_contain_text("Errors are not failures")
    assert listed(page) == ["p2", "p1"]
    assert opened(page, "p2").locator(".seat.bad").count() == 4
    assert opened(page, "p1").locator(".seat").count() == 0
    page.get_by_role("button", name="Errors 1").click()
    assert listed(page) == ["p1"]


def test_a_sweep_is_a_grid_that_leads_to_its_jobs(evalkit, open_report, browse):
    ran = evalkit("-m", "instruction=draft,careful", "cases=[p15,p1]")
    page = open_report(ran.folder, width=360)

    assert page.locator(".grid tbody :is(th, .mark)").all_inner_texts() == [
        *("p1", "failed", "passed"),
        *("p15", "passed", "passed"),
    ]
    assert fits_the_screen(page)
    job = page.get_by_role("link", name="instruction=careful").evaluate("link => link.href")
    expect(browse(job).page.locator("h1")).to_have_text("dinner checker careful")


def test_a_large_run_builds_only_what_is_looked_at(evalkit, open_report):
    folder = RunFolder(evalkit("cases=[p1,p15]").folder)
    small, large = folder.history(), History(folder.manifest)
    exam = small.main.model_copy(update={"cases": [f"c{n}" for n in range(2100)]})
    large.add(exam)
    failed, passed = small.attempts(small.main)
    for n, name in enumerate(exam.cases):
        attempt = failed if n == 2099 else passed
        case = attempt.case.model_copy(update={"id": name, "state": {"distinct": n}})
        large.add(AttemptRecord(exam=exam.id, attempt=attempt.model_copy(update={"case": case})))
    write_pages(folder, large)
    page = open_report(folder.path)

    expect(page.locator("#cases")).to_contain_text("2,000 of 2,100 attempts in full")
    expect(page.locator(".figure")).to_have_text("99.9%")
    assert (listed(page)[0], len(listed(page))) == ("c2099", 50)
    assert page.locator(".detail").count() == 1
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 250
    page.get_by_role("searchbox").fill("c2098")
    assert listed(page) == ["c2098"]
