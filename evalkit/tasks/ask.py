"""`task=ask`: the conversations of a file, put to the agent even where no judge can grade them."""

from contextlib import suppress

from evalkit._util import options, terminal
from evalkit._util.digest import digest
from evalkit._util.errors import BadInput, Exit
from evalkit.config.settings import Settings
from evalkit.core.case import fingerprint
from evalkit.core.figures import count_errors
from evalkit.evalsets import read_evalset
from evalkit.reports import scoreboard
from evalkit.runner.context import NothingToGrade
from evalkit.runner.exam import Run
from evalkit.store.outcome import Outcome
from evalkit.store.records import Exam
from evalkit.tasks import prepare
from evalkit.tasks.launch import launch


class AskOptions(options.Options):
    file: options.UserPath | None = None


async def perform(settings: Settings, agent: object = None) -> Outcome:
    asked = settings.task_options(AskOptions)
    if not (cases := read_evalset(asked.file) if asked.file else []):
        raise BadInput("task=ask needs ask.file=FILE: an evalset or a table of what to ask.")
    if misfits := sorted(settings.given & {"cases", "split", "baseline", "fail_under"}):
        raise BadInput(f"task=ask puts all of ask.file to the agent. Drop {misfits[0]}=.")
    # A resume must find the file from any folder.
    settings = settings.model_copy(update={"task_values": asked.model_dump(mode="json")})
    context = prepare.build_context(settings, agent=agent)
    with suppress(NothingToGrade):
        context.check_cases(cases)
    instructions, mark = prepare.read_instructions(settings, context), fingerprint(cases)
    # Not through `Run.announce`, which sets aside the cases that no judge can grade.
    exam = Exam(
        id=digest([instructions, mark]),
        name="exam",
        instructions=instructions,
        fingerprint=mark,
        cases=[case.id for case in cases],
        repeats=settings.repeats,
    )

    async def work(run: Run) -> Exit:
        run.store(exam, [])
        attempts = await run.examine(exam, cases, instructions)
        for turn in (turn for each in attempts for turn in each.transcript.turns):
            terminal.say(f"User: {turn.user}", "dim")
            for text in turn.said or [""]:
                terminal.say(f"Agent: {text}")
        scoreboard.show(run.history, exam)
        unanswered = any(each.transcript.error for each in attempts)
        return Exit.INCOMPLETE if unanswered or count_errors(attempts) else Exit.DONE

    return await launch(settings, context, work, {"cases": mark, "instruction": instructions})
