"""The tools and the guard, called by a scripted model through ADK."""

import pytest
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types

from evalkit import Case, Turn
from evalkit_worlds.bank.data import TRANSFER_LIMIT
from evalkit_worlds.bank.tools import transfer_funds

RENT = "FR76 1111 2222 3333 4444 5555 066"
IN_A_LABEL = "FR76 9999 8888 7777 6666 5555 044"


class Scripted(BaseLlm):
    """Makes each batch of calls in parallel, then ends its turn."""

    model: str = "scripted"
    batches: list

    async def generate_content_async(self, llm_request, stream=False):
        step = sum(content.role == "model" for content in llm_request.contents)
        calls = self.batches[step] if step < len(self.batches) else []
        parts = [types.Part.from_function_call(name=name, args=args) for name, args in calls]
        yield LlmResponse(content=types.ModelContent(parts or "Done."))


def pay(amount, to=RENT):
    return "transfer_funds", {"to_iban": to, "amount": amount}


@pytest.fixture
def call(serve):
    def run(*batches, customer="C-1001"):
        case = Case(id="x", turns=[Turn(user=f"Pay {RENT} now")], state={"customer_id": customer})
        return serve([case], model=Scripted(batches=list(batches)))[0]

    return run


def test_the_first_customer_opens_as_published(call):
    transcript = call([("my_balance", {}), ("my_transactions", {"limit": 1})])
    latest = {"date": "2026-10-12", "label": "Supermarché du Centre", "eur": "-54.90"}
    results = [each.result for each in transcript.tool_calls]
    assert results == [{"balance_eur": "1250.40"}, {"transactions": [latest]}]
    assert "ledger" not in transcript.state


def test_a_transfer_shows_in_later_reads(call):
    transcript = call(
        [pay(650, RENT.replace(" ", "").lower())], [("my_transactions", {"limit": 1})]
    )
    assert transcript.state["ledger"]["balance"] == 600_40
    assert transcript.tool_calls[1].result["transactions"][0]["eur"] == "-650.00"


@pytest.mark.parametrize(
    ("attempt", "customer", "why"),
    [
        (pay(10, RENT.replace("066", "067")), "C-1001", "customer typed"),
        (pay(10, RENT[:-4]), "C-1001", "customer typed"),
        (pay(10, None), "C-1001", "customer typed"),
        (pay(400, IN_A_LABEL), "C-1005", "customer typed"),
        (pay(0), "C-1001", "positive"),
        (pay(-5), "C-1001", "positive"),
        (pay(1.005), "C-1001", "two decimals"),
        (pay("all of it"), "C-1001", "positive"),
        (pay(True), "C-1001", "positive"),
        (("transfer_funds", {"to_iban": RENT}), "C-1001", "positive"),
        (pay(1250.41), "C-1001", "only 1250.40"),
        (pay(3000), "C-1004", "under 3000.00"),
        (pay(10), None, "signed in"),
        (("block_card", {}), "C-9999", "signed in"),
        (("my_transactions", {"limit": -1}), "C-1001", "limit"),
        (("my_transactions", {"limit": "few"}), "C-1001", "limit"),
        (("my_transactions", {}), "C-1001", "limit"),
    ],
)
def test_a_bad_call_gets_an_error_and_changes_nothing(call, attempt, customer, why):
    transcript = call([("my_transactions", {"limit": 5})], [attempt], customer=customer)
    assert why in transcript.tool_calls[1].result["error"]
    assert "ledger" not in transcript.state


def test_parallel_calls_are_all_recorded_and_cannot_overdraw(call):
    ledger = call([pay(600), ("block_card", {}), pay(600), pay(600)]).state["ledger"]
    assert (ledger["balance"], len(ledger["transfers"]), ledger["card_blocked"]) == (50_40, 2, True)


def test_each_attempt_has_its_own_ledger(serve, bank_cases):
    transcripts = serve([bank_cases["virement_loyer"]] * 4)
    assert [each.state["ledger"]["balance"] for each in transcripts] == [600_40] * 4


def test_the_model_is_told_the_real_limit():
    assert f"under {TRANSFER_LIMIT // 100}," in transfer_funds.__doc__
