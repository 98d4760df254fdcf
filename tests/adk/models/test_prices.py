"""Each call is priced as the model that answered it, and `limits.cost` holds a run to a sum."""

import json
from datetime import datetime
from types import SimpleNamespace

import genai_prices
import pytest
from google.adk.models import BaseLlm, Gemini
from google.adk.models.lite_llm import LiteLlm

from evalkit._util.phrases import money
from evalkit.adk.models import model_table
from evalkit.adk.models.endpoints import Endpoint
from evalkit.adk.models.pricing import Pricer
from evalkit.config.models import ModelOptions
from evalkit.core.usage import Usage
from support.own import case, examine, source, transcripts, write
from support.server import Raw

FLASH, PRO = "gemini-2.5-flash", "gemini-3.1-pro-preview"
TWO_MODELS = """
    second = Agent(name="second", model="{}")
    root_agent = SequentialAgent(name="root", sub_agents=[llm("first"), second])
"""
ROUTED = """
    def route(callback_context, llm_request):
        llm_request.model = "{}"
    root_agent = llm("root", before_model_callback=route)
"""


def listed(model, tokens_in=100, tokens_out=10):
    """By the library's own sum, and by default for a reply of the loopback server's."""
    used = genai_prices.Usage(input_tokens=tokens_in, output_tokens=tokens_out)
    return float(genai_prices.calc_price(used, model).total_price)


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(moment):
        now = SimpleNamespace(now=lambda zone: datetime.fromisoformat(moment).replace(tzinfo=zone))
        monkeypatch.setattr(model_table, "datetime", now)

    return set_to


def agent(body, model):
    return {"bot/agent.py": source(body.format(model))}


def replying(**fields):
    said = {"content": {"parts": [{"text": "Hello."}]}, "finishReason": "STOP"}
    return lambda asked: Raw(json.dumps({"candidates": [said], **fields}))


def find(llm, answered="", **given):
    endpoint = Endpoint(llm, ModelOptions(kind="auto", **given))
    return Pricer(endpoint, {}, "model", None).find(llm.model, answered)


@pytest.mark.oldest_adk
def test_each_model_has_its_own_price_and_a_replay_keeps_the_attempts_cost(evalkit, server):
    ran = examine(evalkit, agent(TWO_MODELS, PRO), "cache=true")
    again = examine(evalkit, agent(TWO_MODELS, PRO), "cache=replay")

    both = pytest.approx(listed(FLASH) + listed(PRO))
    assert ran.report["model"]["cost"] == transcripts(ran)[0].cost == both
    assert ran.report["model"]["cost_by_model"] == pytest.approx(
        {FLASH: listed(FLASH), PRO: listed(PRO)}
    )
    assert (again.report["model"]["calls"], transcripts(again)[0].cost) == (0, both)


def test_a_price_changes_on_its_date_even_within_a_run(set_clock):
    price = find(Gemini(model="gemini-3.8-flash"))
    used = (Usage(input_tokens=10**6), Usage(output_tokens=10**6))

    set_clock("2026-12-31 23:59")
    assert list(map(price.cost, used)) == pytest.approx([0.75, 3.75])
    set_clock("2027-01-01 00:00")
    assert list(map(price.cost, used)) == pytest.approx([1.5, 7.5])


def test_the_cap_counts_at_the_price_of_the_day(evalkit, server, set_clock):
    cases = [case(f"c{n}", f"Question {n}") for n in range(6)]
    capped = ("model=gemini", "model.name=gemini-3.8-flash", "limits.cost=0.00044", "concurrency=1")

    for day, calls in (("2026-12-31", 4), ("2027-01-02", 2)):
        set_clock(day)
        assert examine(evalkit, None, *capped, cases=cases).report["model"]["calls"] == calls


def test_a_routed_call_is_priced_as_the_model_that_it_went_to(evalkit, server):
    assert examine(evalkit, agent(ROUTED, PRO)).report["model"]["cost"] == pytest.approx(
        listed(PRO)
    )


def test_a_part_is_never_shown_as_the_whole_and_a_file_gives_the_rest(evalkit, server):
    files = agent(TWO_MODELS, "gemini-ours") | {
        "p.yaml": "gemini-ours: {price_in: 1, price_out: 5}"
    }

    ran = examine(evalkit, files)
    priced = examine(evalkit, files, "prices=p.yaml", "limits.cost=1")

    assert ran.report["model"]["cost"] is transcripts(ran)[0].cost is None
    assert f"cost at least US${money(listed(FLASH))} and unknown for gemini-ours" in ran.out
    assert priced.report["model"]["cost"] == pytest.approx(listed(FLASH) + 150 / 1e6)


@pytest.mark.parametrize(
    ("arguments", "code", "sign"),
    [
        ("", "USD", "US$"),
        ("prices=p.yaml", None, ""),
        ("prices=p.yaml currency=usd", "USD", "US$"),
        ("prices=p.yaml currency=EUR", "EUR", "EUR "),
    ],
)
def test_a_cost_and_its_estimate_name_their_currency(evalkit, server, arguments, code, sign):
    files = agent(ROUTED, PRO) | {
        "p.yaml": f"'{PRO}': &p {{price_in: 1, price_out: 5}}\n{FLASH}: *p"
    }

    planned = examine(evalkit, files, "dry_run=true", *arguments.split())
    ran = examine(evalkit, files, *arguments.split())

    assert planned.report["plan"]["currency"] == ran.report["model"]["currency"] == code
    assert f"Cost: {sign}0." in planned.out and f"cost {sign}0." in ran.out
    assert f"cost {sign}0." in (ran.folder / "report.html").read_text()


@pytest.mark.parametrize(("more", "section"), [([], "model"), (["dry_run=true"], "plan")])
def test_a_sweep_over_two_currencies_has_no_total(evalkit, server, more, section):
    prices = "model.price_in=1", "model.price_out=1"
    ran = examine(evalkit, None, "-m", *prices, "currency=EUR,USD", *more)
    assert (ran.code, ran.report[section]["cost"]) == (0, None)


def test_list_prices_are_never_added_to_those_in_another_currency(evalkit, server):
    files = agent(TWO_MODELS, "gemini-ours") | {
        "p.yaml": "gemini-ours: {price_in: 1, price_out: 5}"
    }

    ran = examine(evalkit, files, "prices=p.yaml", "currency=EUR")
    capped = examine(evalkit, files, "prices=p.yaml", "currency=EUR", "limits.cost=1")

    assert ran.report["model"]["cost"] is None and "at least EUR 0." in ran.out
    assert capped.code == 2 and f"No price in EUR is known for {FLASH}" in capped.out
    assert "three letters" in examine(evalkit, files, "currency=euro").out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("m: {price_in: 1}", "price_out is required"),
        ("m: {price_in: -1, price_out: 1}", "cannot be -1"),
        ("- m", "must hold lines like"),
    ],
)
def test_a_bad_file_of_prices_is_refused(evalkit, text, words):
    write(evalkit.folder, {"p.yaml": text})
    ran = evalkit("prices=p.yaml")

    assert (ran.code, words in ran.out) == (2, True)


def test_a_server_of_your_own_is_not_priced_as_its_hosted_namesake(evalkit, server):
    own = (*server.as_openai, "model.name=gpt-4o")

    refused = examine(evalkit, None, *own, "limits.cost=1")
    assert (refused.code, server.requests) == (2, [])
    assert "No price is known for gpt-4o" in refused.out
    assert not list(evalkit.folder.glob("runs/*/run.json"))

    assert examine(evalkit, None, *own).report["model"]["cost"] is None
    free = examine(evalkit, None, *own, "limits.cost=1", "model.price_in=0", "model.price_out=0")
    assert (free.code, free.report["model"]["cost"]) == (0, 0)


class Homemade(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield


@pytest.mark.oldest_adk
def test_the_table_serves_only_the_provider_that_it_lists(monkeypatch):
    local = "http://127.0.0.1:9/v1"
    assert find(LiteLlm("gpt-4o"))
    assert find(LiteLlm("openai/gpt-4o", api_base="https://api.openai.com/v1"))
    assert find(LiteLlm("azure/gpt-4o", api_base=local))
    assert find(LiteLlm("anthropic/claude-sonnet-4-5"))
    assert find(LiteLlm("vertex_ai/claude-sonnet-4-5@20250929"))
    assert find(LiteLlm("bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0"))
    assert find(LiteLlm("fireworks_ai/accounts/fireworks/models/gpt-oss-120b"))
    assert find(LiteLlm("azure_ai/gpt-4o", api_base=local))
    assert find(Gemini(model=f"projects/p/locations/l/publishers/google/models/{PRO}"))
    for llm in (
        LiteLlm("openai/gpt-4o", api_base=local),
        LiteLlm("hosted_vllm/gpt-4o"),
        LiteLlm("ollama/llama3"),
        LiteLlm("nobody-knows-me"),
        LiteLlm(f"openai/{PRO}"),
        Gemini(model="projects/p/locations/l/endpoints/1"),
        Homemade(model="gpt-4o"),
    ):
        assert find(llm) is None, llm.model
    assert find(Gemini(model=PRO, base_url=local), answered="qwen3") is None
    monkeypatch.setenv("OPENAI_API_BASE", local)
    assert find(LiteLlm("openai/gpt-4o")) is None


def test_long_prompts_the_reply_s_own_name_and_half_a_price():
    long, short = Usage(input_tokens=300_000, output_tokens=10), Usage(input_tokens=100)

    dearer = listed(PRO, 300_000)
    assert dearer > 3 * listed(PRO, 100_000)
    assert find(Gemini(model=PRO)).cost(long) == pytest.approx(dearer)
    alias = find(Gemini(model="gemini-flash-latest"), answered=PRO)
    assert alias.cost(short) == pytest.approx(listed(PRO, 100, 0))
    assert find(Gemini(model=PRO), price_out=7).cost(short) == pytest.approx(listed(PRO, 100, 0))
    assert find(Gemini(model="gemini-ours"), price_out=7) is None


def test_a_fallback_is_priced_as_the_model_that_took_over():
    from google.adk.models import FallbackModel

    llm = FallbackModel(models=[FLASH, LiteLlm("openai/gpt-4o"), LiteLlm("ollama/llama3")])
    pricer = Pricer(Endpoint(llm, ModelOptions(kind="auto")), {}, "model", None)

    used = Usage(input_tokens=100, output_tokens=10)
    assert pricer.find(FLASH, "gpt-4o").cost(used) == pytest.approx(listed("gpt-4o"))
    assert pricer.list_unpriced(llm.model) == ["ollama/llama3"]


def test_the_cap_stops_a_run_within_a_call_and_a_resume_finishes_it(evalkit, server):
    cases = [case(f"c{n}", f"Question {n}") for n in range(12)]
    a_cent_a_call = ("model.price_in=100", "model.price_out=0")

    ran = examine(evalkit, None, *a_cent_a_call, "limits.cost=0.075", cases=cases)
    assert (ran.code, len(server.requests), ran.report["unfinished"]) == (3, 8, 4)
    assert "The cap of 0.075 (limits.cost) is spent" in ran.out

    done = evalkit(f"resume={ran.folder}")
    assert (done.code, len(server.requests)) == (0, 12)
    assert done.report["model"]["cost"] == pytest.approx(0.12)


def test_under_a_cap_no_call_is_routed_to_a_model_without_a_price(evalkit, server):
    ran = examine(evalkit, agent(ROUTED, "gemini-ours"), "limits.cost=1")

    assert (ran.code, server.requests) == (2, [])
    assert "No price is known for gemini-ours" in ran.out
    assert evalkit(f"resume={ran.folder}", "model.price_in=1", "model.price_out=1").code == 0


def test_a_reply_that_counts_no_tokens_is_not_free(evalkit, server):
    server.brain = replying()
    cases = [case(f"c{n}", f"Question {n}") for n in range(3)]

    ran = examine(evalkit, None, "limits.cost=1", cases=cases)

    assert (ran.code, len(server.requests), ran.report["model"]["cost"]) == (2, 1, None)
    assert "does not say how many tokens it used" in ran.out


def test_calls_stored_without_a_price_leave_the_total_unknown():
    old, new = Usage(calls=3), Usage(calls=1, cost=0.5)

    assert (old + new).cost is (new + old + new).cost is None
    assert (Usage(reused=2) + new + Usage(retries=1)).cost == 0.5


def test_a_small_amount_does_not_read_as_nothing():
    assert list(map(money, (0, 0.0000042, 1234.5))) == ["0.0000", "0.0000042", "1,234.5000"]
