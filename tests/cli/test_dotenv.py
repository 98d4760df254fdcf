"""Concurrent calls in one process, whose agents keep their keys in `.env` files."""

import asyncio
import threading

import pytest

from evalkit import BadInput, evaluate, evaluate_async
from support.own import case, evalset, source, speaker, write
from support.server import Call, Hang

AGENT = """
    import os

    def pay() -> str:
        "Pays."
        return os.environ["PAYMENT_TOKEN"]

    root_agent = llm("{}", tools=[pay])
"""
ARGUMENTS = (
    "judge=criteria",
    "mlflow.enabled=false",
    "tools.live=all",
    "world=evalset",
    "world.path=exam.evalset.json",
)


@pytest.fixture(autouse=True)
def agents(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GOOGLE_API_KEY")
    monkeypatch.delenv("ADK_DISABLE_LOAD_DOTENV")
    write(tmp_path, {"exam.evalset.json": evalset(case())})
    for name in ("north", "south"):
        keys = f"GOOGLE_API_KEY={name}-key-4711\nPAYMENT_TOKEN={name}-token-4711\n"
        write(tmp_path, {f"{name}/.env": keys, f"{name}/agent.py": source(AGENT.format(name))})


def together(*paths):
    async def main():
        calls = (evaluate_async(path, *ARGUMENTS) for path in paths)
        return await asyncio.wait_for(asyncio.gather(*calls, return_exceptions=True), 120)

    return asyncio.run(main())


def test_each_call_has_its_own_keys_and_all_stay_masked(server, tmp_path):
    echo = "north-key-4711 north-token-4711"  # said to both, so also after north has ended
    server.brain = lambda request: echo if request.tool_result else Call("pay")
    write(tmp_path, {"keyless/agent.py": source()})

    north, south, keyless = together("north", "south", "keyless")

    assert north.counts["error"] == south.counts["error"] == 0
    assert isinstance(keyless, BadInput)
    assert "needs credentials" in str(keyless)
    assert len(server.requests) == 4
    for request in server.requests:
        assert request.headers["x-goog-api-key"] == f"{speaker(request)}-key-4711"
        if request.tool_result:
            assert request.tool_result["response"] == {"result": f"{speaker(request)}-token-4711"}
    stored = "".join(path.read_text("utf-8") for path in tmp_path.glob("runs/*/*.*"))
    assert "[redacted]" in stored
    assert "-4711" not in stored


def test_calls_with_the_same_file_run_at_the_same_time(server):
    both = threading.Barrier(2, timeout=60)

    def meet(request):
        both.wait()
        return "Hello."

    server.brain = meet

    assert all(result.ok for result in together("north", "north"))


def test_a_call_that_could_never_get_its_turn_is_refused_and_cancelling_frees_it(server):
    server.brain = lambda request: Hang() if speaker(request) == "north" else "Hello."

    async def main():
        north = asyncio.create_task(evaluate_async("north", *ARGUMENTS))
        while not (server.requests or north.done()):
            await asyncio.sleep(0.01)
        with pytest.raises(BadInput, match="another environment"):
            evaluate("south", *ARGUMENTS)  # blocks the loop that north needs
        impatient = asyncio.create_task(evaluate_async("south", *ARGUMENTS))
        patient = asyncio.create_task(evaluate_async("south", *ARGUMENTS))
        await asyncio.sleep(0)
        impatient.cancel()
        north.cancel()
        return await patient

    assert asyncio.run(main()).ok
