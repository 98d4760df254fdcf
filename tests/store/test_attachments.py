"""Images and other files are stored once, by content, however they reach an attempt."""

import base64
import json
import random
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import BadInput
from evalkit.store.attachments import Attachments
from evalkit.store.folder import RunFolder
from support import own
from support.server import Call

AGENT = own.source("""
    import base64, pathlib

    def scan(page: str) -> dict:
        return {"image": base64.b64encode(pathlib.Path(page).read_bytes()).decode()}

    root_agent = llm("root", tools=[scan])
""")


def picture(name, size=6000):
    return b"\x89PNG" + random.Random(name).randbytes(size)


def encoded(content):
    return base64.b64encode(content).decode()


def showing(name, size=6000):
    case = own.case(name, say=name)
    image = {"mime_type": "image/png", "data": encoded(picture(name, size))}
    case["conversation"][0]["user_content"]["parts"].append({"inline_data": image})
    return case


def attempts(folder):
    history = RunFolder(folder).history()
    return history.attempts(history.main)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_five_repeats_leave_little_more_than_a_copy_in_each_store(evalkit, server):
    """The bound is that of 100 MB for 30 MB. Users, tools and the model each give a third."""
    names, size = "abcd", 500_000

    def brain(request):
        if not request.tool_result:
            return Call("scan", {"page": f"{request.text}.png"})
        drawn = {"mimeType": "image/png", "data": encoded(picture(f"drawn {request.text}", size))}
        return [{"text": "Hello."}, {"inlineData": drawn}]

    server.brain = brain
    for name in names:
        (evalkit.folder / f"{name}.png").write_bytes(picture(f"page {name}", size))
    exam = own.evalset(*(showing(name, size) for name in names))
    own.write(evalkit.folder, {"exam.evalset.json": exam, "bot/agent.py": AGENT})
    line = (
        "world=evalset",
        "world.path=exam.evalset.json",
        "agent.path=bot",
        "tools.live=all",
        "repeats=5",
    )

    ran = evalkit(*line, "judge=comparator", "cache=true", "tools.cache=true", mlflow=True)

    assert ran.report["counts"]["passed"] == 20 and ran.report["mlflow"]["run_id"]
    assert size_of(evalkit.folder / "runs") < 3 * len(names) * size * 100 / 30
    stored = attempts(ran.folder)
    results = [each.transcript.tool_calls[0].result["image"] for each in stored]
    shown = [each.case.turns[0].parts[1]["inline_data"]["data"] for each in stored]
    assert (results[0], shown[0]) == tuple(encoded(picture(x, size)) for x in ("page a", "a"))
    assert len(set(map(id, results))) == len(set(map(id, shown))) == len(names)

    server.requests.clear()
    replayed = evalkit(*line, "judge=comparator", "cache=replay", "tools.cache=true")
    assert replayed.report["counts"]["passed"] == 20 and not server.requests

    shutil.rmtree(ran.folder)  # as on another machine, which has only MLflow's copy
    again = evalkit("task=rejudge", f"run={ran.report['mlflow']['run_id']}")
    assert attempts(again.folder)[0].case == stored[0].case


def test_a_moved_run_resumes_and_is_judged_again_with_its_images(evalkit, server):
    cases = [showing("a"), showing("b")]
    cut = own.examine(evalkit, None, "limits.calls=1", cases=cases)
    moved = (evalkit.folder / "runs").rename(evalkit.folder / "moved") / cut.folder.name

    assert evalkit(f"resume={moved}", "limits.calls=null").statuses == dict.fromkeys("ab", "passed")

    assert len(server.requests) == 2
    kept = {path.read_bytes() for path in moved.glob("attachments/*.png")}
    assert kept == {picture("a"), picture("b")}
    assert encoded(picture("a"))[:100] not in (moved / "results.jsonl").read_text("utf-8")
    mark = {"id": "1", "reason": "So.", "met": True}
    server.brain = lambda request: json.dumps({"marks": [mark]})
    own.write(evalkit.folder, {"rubric.yaml": "'1': Reads the image."})
    rubric = ("judge=rubric", "judge.rubric.file=rubric.yaml", "judge.rubric.samples=1")
    assert evalkit("task=rejudge", f"run={moved}", "cases=a", *rubric).code == 0
    sent = server.requests[-1].contents[0]["parts"][-1]["inlineData"]["data"]
    assert base64.urlsafe_b64decode(sent) == picture("a")
    assert evalkit("task=export", f"run={moved}", "export.out=out").code == 0
    [exported] = evalkit.folder.glob("out/*.evalset.json")
    assert encoded(picture("b")) in exported.read_text("utf-8")


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_text("x")])
def test_a_lost_file_is_named_and_the_advice_works(evalkit, server, spoil):
    server.brain = lambda request: "Hello." if request.tool_result else Call("scan", {"page": "p"})
    (evalkit.folder / "p").write_bytes(picture("p"))
    ran = own.examine(evalkit, {"bot/agent.py": AGENT})
    [file] = ran.folder.glob("attachments/*")
    spoil(file)
    with pytest.raises(BadInput, match=f"{file.name} is missing or damaged"):
        attempts(ran.folder)

    results = ran.folder / "results.jsonl"
    lines = results.read_text("utf-8").splitlines(keepends=True)
    results.write_text("".join(line for line in lines if file.name not in line), "utf-8")

    assert evalkit(f"resume={ran.folder}").code == 0
    assert file.read_bytes() == picture("p")


def test_a_secret_among_base64_is_still_masked(evalkit, server):
    text = "A" * 5000 + server.key
    server.brain = lambda request: text
    ran = own.examine(evalkit)
    files = [path for path in ran.folder.rglob("*") if path.is_file()]
    assert not any(server.key.encode() in path.read_bytes() for path in files)
    assert not list(ran.folder.glob("attachments/*"))


@given(
    tail=st.binary(max_size=5),
    encode=st.sampled_from([base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes]),
    prefix=st.sampled_from(["", "data:image/png;base64,"]),
    strip=st.sampled_from(["", "="]),
)
def test_each_form_of_base64_comes_back_as_it_was(tmp_path_factory, tail, encode, prefix, strip):
    folder = tmp_path_factory.mktemp("run")
    text = prefix + encode(picture("a") + tail).decode().rstrip(strip)
    data = {"a": [text, {"b": text}], "alike": "attachment:base64:" + "0" * 32, "n": 1}

    stored = json.dumps(Attachments(folder).extract(data))

    assert len(stored) < 500 and len(list(folder.glob("attachments/*"))) == 1
    assert Attachments(folder).restore(json.loads(stored)) == data
