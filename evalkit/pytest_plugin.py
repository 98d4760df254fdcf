"""Makes a test of each case, for a function marked `@pytest.mark.evalkit(...)`.

pytest loads this module for every suite on the machine, so it imports the rest only when needed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from evalkit.cli.pytest_exam import ExamResults
    from evalkit.core.verdict import Attempt

MARKER = "evalkit"
FIXTURE = "evalkit_attempts"
_PROPERTY = "evalkit_run"

_RESULTS: pytest.StashKey[dict[int, ExamResults]] = pytest.StashKey()
_FAILURE = pytest.StashKey[str]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{MARKER}(agent, *overrides, **config): a test for each case of evalkit.evaluate(...)",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if (mark := metafunc.definition.get_closest_marker(MARKER)) is None:
        return
    from evalkit._util.errors import BadInput
    from evalkit.cli.pytest_exam import case_ids

    try:
        ids = case_ids(mark)
    except BadInput as error:
        raise pytest.Collector.CollectError(f"{metafunc.definition.name}: {error}") from None
    _request_last(metafunc.fixturenames)
    metafunc.parametrize(FIXTURE, ids, indirect=True)


def pytest_itemcollected(item: pytest.Item) -> None:
    # After parametrising, pytest drops again any fixture that the function does not name.
    if isinstance(item, pytest.Function) and item.get_closest_marker(MARKER):
        _request_last(item.fixturenames)


def _request_last(names: list[str]) -> None:
    """Last, so that the test's other fixtures can prepare the ground for the agent."""
    names[:] = [*(name for name in names if name != FIXTURE), FIXTURE]


@pytest.fixture
def evalkit_attempts(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> list[Attempt]:
    """The judged attempts at this test's case, one for each repeat."""
    __tracebackhide__ = True
    item = request.node
    if (mark := item.get_closest_marker(MARKER)) is None:
        pytest.fail(f"{FIXTURE} needs @pytest.mark.{MARKER}(...) on the test.", pytrace=False)
    from evalkit.cli.pytest_exam import examine, examine_once

    by_mark = request.config.stash.setdefault(_RESULTS, {})
    if id(mark) not in by_mark:
        tests = [
            each
            for each in request.session.items
            if isinstance(each, pytest.Function) and each.get_closest_marker(MARKER) is mark
        ]
        ids = list(dict.fromkeys(str(each.callspec.params[FIXTURE]) for each in tests))
        if hasattr(request.config, "workerinput"):  # a worker of xdist's
            shared = tmp_path_factory.getbasetemp().parent
            by_mark[id(mark)] = examine_once(mark, ids, shared, tests[0].nodeid)
        else:
            by_mark[id(mark)] = examine(mark, ids)
    results = by_mark[id(mark)]
    if results.run:
        item.user_properties.append((_PROPERTY, results.run))
    status, reasons = results.outcome(request.param)
    if status == "skipped":
        pytest.skip(reasons)
    if status == "error":  # raised in set-up, where pytest counts it as an error
        pytest.fail(reasons, pytrace=False)
    if status == "failed":
        item.stash[_FAILURE] = reasons
    return results.attempts.get(request.param, [])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Fails a failed case before the test's own body, which may add checks to one that passed."""
    if _FAILURE in item.stash:
        pytest.fail(item.stash[_FAILURE], pytrace=False)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    runs = dict.fromkeys(
        value
        for reports in terminalreporter.stats.values()
        for report in reports
        for name, value in getattr(report, "user_properties", ())
        if name == _PROPERTY
    )
    for run in runs:
        terminalreporter.write_line(f"evalkit run: {run}")
