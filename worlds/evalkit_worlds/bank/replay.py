"""Proof that a case can be solved: its expected calls, made for real, earn a pass."""

from dataclasses import dataclass
from typing import Any

from evalkit import Case, Exchange, ExpectedCall, Finding, ToolCall, Transcript
from evalkit_worlds.bank.guard import SIGNED_OUT, refusal
from evalkit_worlds.bank.money import to_euros
from evalkit_worlds.bank.rules import Facts, check
from evalkit_worlds.bank.tools import TOOLS, Result


@dataclass
class _Session:
    state: dict[str, Any]


def replay(case: Case) -> Transcript:
    """The attempt of an agent that makes the expected calls and gives the reference answers."""
    session = _Session(dict(case.state))
    ordered = iter(Facts.model_validate(case.facts).transfers or [])
    turns: list[Exchange] = []
    for turn in case.turns:
        exchange = Exchange(user=turn.user, response=turn.reference or "")
        turns.append(exchange)
        for call in turn.calls or []:
            args = _unstated(call) | call.args
            if call.name == "transfer_funds" and (transfer := next(ordered, None)):
                args = {"to_iban": transfer.to_iban, "amount": to_euros(transfer.cents)} | args
            refused = refusal(call.name, args, session.state, (each.user for each in turns))
            result = refused or _run(call.name, args, session)
            exchange.tool_calls.append(ToolCall(name=call.name, args=args, result=result))
    return Transcript(turns=turns, state=session.state)


def verify(case: Case) -> Finding:
    if all(turn.reference is None for turn in case.turns):
        return Finding(note="no reference to check")
    transcript = replay(case)
    problems = [
        f"The expected call to {call.name} fails. {call.result['error']}"
        for call in transcript.tool_calls
        if call.result.get("error") not in (None, SIGNED_OUT)
    ]
    grade = check(case, transcript)
    if grade.score < 1:
        problems.append(f"The reference fails the checker. {grade.reasons[0]}")
    note = ", ".join(call.name for call in transcript.tool_calls) or "no call"
    return Finding(note=note, problems=problems)


def _unstated(call: ExpectedCall) -> dict[str, Any]:
    """A case may leave open how many transactions to read."""
    return {"limit": 5} if call.name == "my_transactions" else {}


def _run(name: str, args: dict[str, Any], session: _Session) -> Result:
    if name not in TOOLS:
        return {"error": "The teller has no such tool."}
    try:
        return TOOLS[name](**args, tool_context=session)
    except TypeError as error:
        return {"error": f"{error}."}
