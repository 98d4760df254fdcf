"""The life of a run: the work is done in its folder, which is closed whatever happens."""

import asyncio
import shlex
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from evalkit._util import garbage, shutdown, terminal
from evalkit._util.errors import Exit, Halt, describe
from evalkit._util.phrases import counted
from evalkit.adk.tools.live import LiveTools, open_live_tools
from evalkit.config.settings import MlflowOptions
from evalkit.core.crashes import explain_exit
from evalkit.core.expectations import MEND, describe_unchecked
from evalkit.reports import console
from evalkit.reports.mlflow.writer_client import WriterClient
from evalkit.runner.closing import close_run
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.store.folder import RunFolder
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
    _introduce_judges(context)
    if context.under_test and context.under_test.reset:
        terminal.say("Attempts run one at a time, because reset_data() resets what they share.")
    with (
        garbage.collecting_promptly(),
        folder.journal() as journal,
        open_live_tools(context.tools.options) as tools,
        shutdown.under_deadline(lambda: _describe_forced_end(folder, tools)),
    ):
        keep_live_tools(folder, context.tools.options.live)
        journal.append(Start(at=datetime.now(UTC)))
        writer = WriterClient.start(folder, mlflow, runs_dir)
        run = Run(context, folder, journal)

        async def close(code: Exit, message: str = "") -> Outcome:
            if blocked := tools.blocking.describe():
                terminal.warn(blocked)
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


def _describe_forced_end(folder: RunFolder, tools: LiveTools) -> str:
    here = shlex.quote(str(console.shortest(folder.path)))
    return terminal.plain(
        f"{_describe_interrupt(tools)}\nIt did not close in time, so its reports may be missing. "
        f"Finished attempts are stored.\nTo finish it: python -m evalkit resume={here}"
    ).plain


def _introduce_judges(context: RunContext) -> None:
    judge_set, cases = context.judge_set, list({each.id: each for each in context.cases}.values())
    if cases and any(judge.chosen_for for judge in judge_set.judges):
        given = Counter(judge.label for case in cases for judge in judge_set.assign(case))
        listing = ", ".join(f"{label} ({counted(n, 'case')})" for label, n in given.items())
        terminal.say(f"Judges: {listing}")
    for note in dict.fromkeys(note for judge in judge_set.judges for note in judge.notes):
        terminal.warn(note)
    if unchecked := judge_set.count_unchecked(cases):
        terminal.warn(f"{describe_unchecked(unchecked)} {MEND}")
