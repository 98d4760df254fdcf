"""An attempt as the arguments of an MLflow scorer."""

from typing import Any

from mlflow.entities import Trace

from evalkit.core.case import Case, Turn
from evalkit.core.transcript import Exchange, Transcript
from evalkit.core.verdict import Attempt
from evalkit.mlflow.expectations import name_for_scorers
from evalkit.mlflow.traces import trace_of


def build_arguments(case: Case, transcript: Transcript, input_key: str) -> dict[str, Any]:
    """The keywords of `Scorer.run`. The traces are made in memory, and reach no store."""
    return {
        "inputs": _inputs(transcript.turns, input_key),
        "outputs": transcript.response,
        "expectations": name_for_scorers(case),
        "trace": _trace(case, transcript),
        "session": [_trace_turn(case, transcript, n) for n in range(len(transcript.turns))],
    }


def _inputs(turns: list[Exchange], key: str) -> dict[str, Any]:
    messages = [
        {"role": role, "content": text}
        for turn in turns
        for role, text in (("user", turn.user), ("assistant", turn.response))
    ][:-1]
    if key == "messages":
        return {key: messages}
    last = {key: turns[-1].user if turns else ""}
    return last | {"messages": messages} if len(turns) > 1 else last


def _trace(case: Case, transcript: Transcript) -> Trace:
    attempt = Attempt(case=case, transcript=transcript, verdicts={})
    return trace_of(attempt, "0", "", simulated=False)


def _trace_turn(case: Case, transcript: Transcript, index: int) -> Trace:
    """MLflow's scorers of conversations take a trace for each turn, and order them by time."""
    exchange = transcript.turns[index]
    turn = case.turns[index] if index < len(case.turns) else Turn(user=exchange.user)
    trace = _trace(
        case.model_copy(update={"turns": [turn]}),
        transcript.model_copy(update={"turns": [exchange], "started": transcript.started + index}),
    )
    trace.info.trace_metadata["mlflow.trace.session"] = case.id
    return trace
