"""One command, or one job of a sweep, from settings to an exit code, with no traceback."""

import asyncio
import os
import traceback
from collections.abc import Callable

from evalkit._util import interrupts, shutdown, terminal
from evalkit._util.errors import BadInput, Exit, Halt, describe
from evalkit.adk.models import credentials
from evalkit.cli import dispatch
from evalkit.config.settings import Settings
from evalkit.core.crashes import explain_exit
from evalkit.store.outcome import Interrupted, Outcome


def run_job(settings: Callable[[], Settings]) -> Outcome:
    async def perform(settings: Settings) -> Outcome:
        credentials.forget_dotenv()  # of a sweep's earlier job
        try:
            return await dispatch.perform(settings)
        except Interrupted as stop:
            return stop.outcome

    return guarded(lambda: interrupts.run(perform(settings())))


def guarded(work: Callable[[], Outcome]) -> Outcome:
    try:
        with shutdown.sigterm_as_ctrl_c():
            return work()
    except BadInput as error:
        return _stopped(Exit.BAD_INPUT, str(error))
    except Halt as halt:
        return _stopped(halt.code, str(halt))
    except (KeyboardInterrupt, asyncio.CancelledError):
        return Outcome(Exit.INTERRUPTED, {"stopped": "Interrupted."})
    except SystemExit as error:
        # Left to Python, `sys.exit(0)` would pass for a finished run.
        return _stopped(Exit.INCOMPLETE, explain_exit(error))
    except Exception as error:
        # Left to Python, this would exit 1, which scripts read as "the agent failed".
        if os.environ.get("EVALKIT_DEBUG"):
            terminal.complain(traceback.format_exc())
        hint = "This is a bug in evalkit or a plugin; EVALKIT_DEBUG=1 shows where."
        return _stopped(Exit.INCOMPLETE, f"{describe(error)}\n{hint}")


def _stopped(code: Exit, message: str) -> Outcome:
    terminal.complain(message)
    return Outcome(code, {"stopped": message})
