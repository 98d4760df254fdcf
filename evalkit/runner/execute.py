"""The life of a run: the work is done in its folder, which is closed whatever happens."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import Exit, Halt, describe
from evalkit.config.settings import MlflowOptions
from evalkit.core.crashes import explain_exit
from evalkit.reports import console, stored
from evalkit.reports.mlflow.writer_client import WriterClient
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.store.folder import Journal, RunFolder
from evalkit.store.live_tools import keep_live_tools
from evalkit.store.outcome import Interrupted, Outcome
from evalkit.store.records import End, Start

Work = Callable[[Run], Awaitable[Exit]]


async def execute_run(
    context: RunContext,
    work: Work,
    folder: RunFolder,
    mlflow: MlflowOptions,
    runs_dir: Path,
    notice: Sequence[str] = (),
) -> Outcome:
    console.show_header(folder.manifest, context.models.in_use)
    for line in notice:
        terminal.say(line, "yellow")
    for note in dict.fromkeys(note for judge in context.judge_set.judges for note in judge.notes):
        terminal.warn(note)
    if context.under_test and context.under_test.reset:
        terminal.say("Attempts run one at a time, because reset_data() resets what they share.")
    with folder.journal() as journal:
        keep_live_tools(folder, context.tools.options.live)
        journal.append(Start(at=datetime.now(UTC)))
        writer = WriterClient.start(folder, mlflow, runs_dir)
        run = Run(context, folder, journal)

        async def close(code: Exit, message: str = "") -> Outcome:
            end = End(at=datetime.now(UTC), code=code, message=message)
            return await _close(run, journal, writer, end)

        try:
            code = await work(run)
        except Halt as halt:
            return await close(halt.code, str(halt))
        except (asyncio.CancelledError, KeyboardInterrupt):
            raise Interrupted(await close(Exit.INTERRUPTED, "The run was interrupted.")) from None
        except SystemExit as error:
            return await close(Exit.INCOMPLETE, explain_exit(error))
        except Exception as error:
            await close(Exit.INCOMPLETE, describe(error))
            raise
        return await close(code)


async def _close(run: Run, journal: Journal, writer: WriterClient | None, end: End) -> Outcome:
    try:
        run.book_usage()
        journal.append(end)
        stored.write_pages(run.folder, run.history)
    except Halt as halt:  # the disk is full; what is stored so far can still be resumed
        end = end.model_copy(
            update={"code": Exit.worst([end.code, halt.code]), "message": str(halt)}
        )
        run.history.add(end)
    if run.context.under_test:
        await run.context.under_test.close()
    await run.context.models.close()
    problem = await asyncio.to_thread(writer.finish) if writer else None
    report = stored.json_report(run.folder, run.history)
    with suppress(Halt):
        stored.write_json_report(run.folder, report)
    console.show_footer(run.folder, run.history, problem)
    return Outcome(end.code, report, run.history)
