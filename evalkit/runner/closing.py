"""Closes a run: its last lines, its reports, its agent and MLflow. After Ctrl-C, in a hurry."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import TypeVar

from evalkit._util.daemon_thread import DaemonThread
from evalkit._util.errors import Exit, Halt
from evalkit._util.interrupts import GRACE
from evalkit.mlflow.writer_client import WriterClient
from evalkit.reports import stored
from evalkit.runner.exam import Run
from evalkit.store.folder import Journal
from evalkit.store.outcome import Interrupted, Outcome
from evalkit.store.records import End

T = TypeVar("T")


async def close_run(run: Run, journal: Journal, writer: WriterClient | None, end: End) -> Outcome:
    """Raises `Interrupted` if Ctrl-C comes meanwhile."""
    was_interrupted = hurried = end.code == Exit.INTERRUPTED

    async def wait(work: Awaitable[T]) -> T | None:
        nonlocal hurried
        try:
            async with asyncio.timeout(GRACE if hurried else None):
                return await work
        except (TimeoutError, asyncio.CancelledError):
            hurried = True
            return None

    problem = None
    with DaemonThread("evalkit-mlflow") as thread:
        try:
            run.book_usage()
            journal.append(end)
            if writer and not hurried:  # the page links to them
                await wait(asyncio.wrap_future(thread.submit(writer.wait_for_traces)))
            stored.write_pages(run.folder, run.history)
        except Halt as halt:  # the disk is full; what is stored so far can still be resumed
            code = Exit.worst([end.code, halt.code])
            end = end.model_copy(update={"code": code, "message": str(halt)})
            run.history.add(end)
        await wait(_close_connections(run))
        finished = thread.submit(writer.finish) if writer and not hurried else None
        report = stored.json_report(run.folder, run.history)  # meanwhile, as MLflow gets no copy
        with suppress(Halt):
            stored.write_json_report(run.folder, report)
        if finished:
            problem = await wait(asyncio.wrap_future(finished))
        if writer and hurried:
            writer.detach()
    run.reporter.closed(run.folder, run.history, problem, syncing=bool(writer and hurried))
    if hurried and not was_interrupted:
        raise Interrupted(Outcome(Exit.INTERRUPTED, report, run.history))
    return Outcome(end.code, report, run.history)


async def _close_connections(run: Run) -> None:
    for warning in await run.context.close_agent():
        run.reporter.warn(warning)
    await run.context.models.close()
