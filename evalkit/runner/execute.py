"""The life of a run: the work is done in its folder, which is closed whatever happens."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from pathlib import Path

from evalkit._util import garbage, shutdown
from evalkit._util.errors import Exit, Halt, describe
from evalkit.adk.tools.live import LiveTools, open_live_tools
from evalkit.config.settings import MlflowOptions
from evalkit.core.crashes import explain_exit
from evalkit.mlflow.writer_client import WriterClient
from evalkit.runner.closing import close_run
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.runner.reporter import Reporter
from evalkit.store.folder import RunFolder, keep_live_tools
from evalkit.store.outcome import Interrupted, Outcome
from evalkit.store.records import End, Start

Work = Callable[[Run], Awaitable[Exit]]


async def execute_run(
    context: RunContext,
    work: Work,
    folder: RunFolder,
    mlflow: MlflowOptions,
    runs_dir: Path,
    reporter: Reporter,
) -> Outcome:
    with (
        garbage.collecting_promptly(),
        folder.journal() as journal,
        open_live_tools(context.tools.options) as tools,
        shutdown.under_deadline(
            lambda: reporter.describe_forced_end(folder, _describe_interrupt(tools))
        ),
    ):
        keep_live_tools(folder, context.tools.options.live)
        journal.append(Start(at=datetime.now(UTC)))
        writer = WriterClient.start(folder, mlflow, runs_dir)
        run = Run(context, folder, journal, reporter)

        async def close(code: Exit, message: str = "") -> Outcome:
            if blocked := tools.blocking.describe():
                reporter.warn(blocked)
            end = End(at=datetime.now(UTC), code=code, message=message)
            return await close_run(run, journal, writer, end)

        try:
            code = await work(run)
        except Halt as halt:
            return await close(halt.code, str(halt))
        except (asyncio.CancelledError, KeyboardInterrupt):
            raise Interrupted(await close(Exit.INTERRUPTED, _describe_interrupt(tools))) from None
        except SystemExit as error:
            return await close(Exit.INCOMPLETE, explain_exit(error))
        except Exception as error:
            await close(Exit.INCOMPLETE, describe(error))
            raise
        return await close(code)


def _describe_interrupt(tools: LiveTools) -> str:
    return f"The run was interrupted. {tools.describe_cut_short()}".rstrip()
