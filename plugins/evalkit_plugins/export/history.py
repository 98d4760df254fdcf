"""Saves a run in an agent's `.adk/eval_history`, from where `adk web` shows it."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from google.adk.evaluation.eval_case import Invocation, InvocationEvents
from google.adk.evaluation.eval_metrics import (
    EvalMetricResult,
    EvalMetricResultDetails,
    EvalMetricResultPerInvocation,
)
from google.adk.evaluation.eval_result import EvalCaseResult, EvalSetResult
from google.adk.events import Event
from google.adk.sessions import Session
from google.adk.sessions.sqlite_session_service import SqliteSessionService

from evalkit._util import adk_version
from evalkit._util.adk_private import EVAL_SESSION
from evalkit._util.errors import BadInput, describe
from evalkit._util.files import write_text
from evalkit._util.redaction import redact_json
from evalkit.adk import invocations
from evalkit.core.verdict import Attempt
from evalkit.evalsets import read_cases
from evalkit.export.metrics import STATUS, as_rubrics
from evalkit.store.history import History

HISTORY = Path(".adk", "eval_history")
SESSIONS = Path(".adk", "session.db")
EVALSET = ".evalset.json"


async def save(history: History, agent_folder: Path) -> dict[str, Path]:
    """One file for each evalset that the run's cases are in. Saving again replaces them."""
    manifest, exam = history.manifest, history.main
    evalset_of = _evalsets_by_case(agent_folder)
    label = " (simulated)" if manifest.simulated else ""
    results: dict[str, list[EvalCaseResult]] = defaultdict(list)
    for attempt in history.attempts(exam):
        set_id = evalset_of.get(attempt.case.id) or (exam and exam.split) or "evalkit"
        session_id = f"{EVAL_SESSION}{manifest.id}-{sum(map(len, results.values()))}"
        results[set_id].append(_result(attempt, set_id, agent_folder.name, session_id, label))
    saved = {}
    for set_id, cases in results.items():
        created = manifest.created.timestamp()
        name = f"{agent_folder.name}_{set_id}_{created}"
        result = EvalSetResult(
            eval_set_result_id=name,
            eval_set_result_name=name,
            eval_set_id=set_id,
            eval_case_results=cases,
            creation_timestamp=created,
        )
        path = saved[set_id] = agent_folder / HISTORY / f"{name}.evalset_result.json"
        try:
            write_text(path, redact_json(result.model_dump_json(indent=2, exclude_none=True)))
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}.") from None
    sessions = [case.session_details for cases in results.values() for case in cases]
    try:
        await _store(filter(None, sessions), agent_folder / SESSIONS)
    except (sqlite3.Error, RuntimeError) as error:
        raise BadInput(f"Cannot write {agent_folder / SESSIONS}: {describe(error)}") from None
    return saved


async def _store(sessions: Iterable[Session], database: Path) -> None:
    """`adk web` reads a result's conversation from its session store, and not from the result."""
    store = SqliteSessionService(str(database))  # holds no connection between calls
    for each in sessions:
        session = Session.model_validate_json(redact_json(each.model_dump_json()))
        app, user = session.app_name, session.user_id
        # `app:` and `user:` keys would change the state of the developer's own sessions.
        state = {k: v for k, v in session.state.items() if not k.startswith(("app:", "user:"))}
        await store.delete_session(app_name=app, user_id=user, session_id=session.id)
        stored = await store.create_session(
            app_name=app, user_id=user, session_id=session.id, state=state
        )
        if adk_version.at_least("2.15"):
            await store.append_events(stored, session.events)  # quicker, where it is one commit
        else:
            for event in session.events:
                await store.append_event(stored, event)


def _evalsets_by_case(folder: Path) -> dict[str, str]:
    """`adk web` lists a result under the evalset of the agent's folder that has its name."""
    evalset_of: dict[str, str] = {}
    for path in sorted(folder.glob(f"*{EVALSET}")):
        with suppress(BadInput):  # an evalset that the run did not use may be in any state
            for case in read_cases(path):
                for case_id in (case.id, f"{path.name}/{case.id}"):
                    evalset_of.setdefault(case_id, path.name.removesuffix(EVALSET))
    return evalset_of


def _result(attempt: Attempt, set_id: str, app: str, session_id: str, label: str) -> EvalCaseResult:
    case = attempt.case
    actual = invocations.actual_invocations(case, attempt.transcript)
    expected = (invocations.expected_invocations(case) or [])[: len(actual)]
    metrics = [
        EvalMetricResult(
            metric_name=name + label,
            score=verdict.score,
            eval_status=STATUS[verdict.status],
            details=EvalMetricResultDetails(rubric_scores=as_rubrics(name, verdict)),
        )
        for name, verdict in attempt.verdicts.items()
    ]
    return EvalCaseResult(
        eval_set_id=set_id,
        eval_id=case.id,
        final_eval_status=STATUS[attempt.status],
        overall_eval_metric_results=metrics,
        eval_metric_result_per_invocation=[
            EvalMetricResultPerInvocation(
                actual_invocation=done,
                expected_invocation=wanted,
                # A verdict is on the whole conversation, so it is shown where that ends.
                eval_metric_results=metrics if done is actual[-1] else [],
            )
            for done, wanted in zip_longest(actual, expected)
        ],
        session_id=session_id,
        session_details=Session(
            id=session_id,
            app_name=app,
            user_id=case.user_id,
            state=attempt.transcript.state,
            events=[event for each in actual for event in _events(each, app)],
        ),
        user_id=case.user_id,
        repetition_index=attempt.repeat,
    )


def _events(invocation: Invocation, app: str) -> list[Event]:
    assert isinstance(invocation.intermediate_data, InvocationEvents)
    steps = invocation.intermediate_data.invocation_events
    said = [
        ("user", invocation.user_content),
        *((step.author, step.content) for step in steps),
        (steps[-1].author if steps else app, invocation.final_response),
    ]
    return [
        Event(
            invocation_id=invocation.invocation_id,
            timestamp=invocation.creation_timestamp + n / 1e6,  # the store orders them by time
            author=author,
            content=content,
        )
        for n, (author, content) in enumerate(said)
        if content
    ]
