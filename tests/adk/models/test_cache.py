import pytest

from support.server import Blocked, ModelServer, Status, simulating

EXAM = ("cases=[p1,p2]", "model=gemini", "cache=true")


def test_an_exam_measures_afresh_unless_asked(evalkit, server):
    evalkit(*EXAM)
    evalkit("cases=[p1,p2]")

    assert len(server.requests) == 4


def test_a_sweep_over_judges_calls_the_agent_once(evalkit, server):
    ran = evalkit("-m", *EXAM, "judge=checker,rating,comparator")

    assert len(server.requests) == 2
    assert ran.out.count("2 replies reused from the cache") == 2


@pytest.mark.parametrize(
    "change", ["instruction=careful", "model.name=gemini-x", "model.temperature=1", "repeats=2"]
)
def test_anything_that_could_change_a_reply_is_in_its_key(evalkit, server, change):
    evalkit(*EXAM)
    evalkit(*EXAM, change)

    assert len(server.requests) == 4


def test_the_endpoint_is_in_the_key(evalkit, server, monkeypatch):
    evalkit(*EXAM)
    with ModelServer() as other:
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", other.url)
        evalkit(*EXAM)

    assert len(other.requests) == 2


def test_a_refused_reply_is_replayed_as_the_same_failure(evalkit, server):
    server.brain = lambda asked: Blocked()
    recorded = evalkit(*EXAM)

    replayed = evalkit(*EXAM, "cache=replay")

    assert (replayed.code, replayed.statuses) == (0, {"p1": "failed", "p2": "failed"})
    assert replayed.report["cases"][0]["verdicts"] == recorded.report["cases"][0]["verdicts"]
    assert len(server.requests) == 2


def test_errors_are_never_kept(evalkit, server, tmp_path):
    server.brain = lambda asked: Status(400)

    evalkit(*EXAM)

    assert list(tmp_path.glob("runs/cache/*/*")) == []


def test_resuming_replaces_replies_that_the_grader_garbled(evalkit, server):
    exam = (*EXAM, "judge=rubric")
    broken = evalkit(*exam)
    assert broken.code == 3
    server.brain = simulating("dinner")

    assert evalkit(f"resume={broken.folder}").code == 0
    again = evalkit(*exam)

    assert (again.code, again.report["model"]["calls"]) == (0, 0)


def test_a_damaged_reply_is_asked_for_again(evalkit, server, tmp_path):
    evalkit(*EXAM)
    next(tmp_path.glob("runs/cache/*/*.json")).write_text('{"format": 1, "rep')

    model = evalkit(*EXAM).report["model"]

    assert (model["calls"], model["reused"]) == (1, 1)


@pytest.mark.parametrize("openai", [False, True])
def test_replay_needs_no_key_and_a_miss_is_an_error(evalkit, server, monkeypatch, openai):
    server.brain = simulating("bank")
    model = server.as_openai if openai else ("model=gemini",)
    exam = ("world=bank", "cases=[solde,virement_loyer]", "judge=[checker,rubric]", *model)
    recorded = evalkit(*exam, "cache=true")
    calls = len(server.requests)
    monkeypatch.delenv("GOOGLE_API_KEY")

    replayed = evalkit(*exam, "cache=replay")
    missed = evalkit(*exam, "cache=replay", "instruction=careful")

    assert replayed.code == 0
    assert replayed.report["judges"] == recorded.report["judges"]
    assert replayed.report["model"]["reused"] == calls == len(server.requests)
    assert (missed.code, missed.report["counts"]["error"]) == (3, 2)
