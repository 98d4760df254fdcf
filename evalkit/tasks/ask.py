"""`task=ask`."""

from contextlib import suppress

from evalkit._util import terminal
from evalkit._util.digest import digest
from evalkit._util.errors import BadInput, Exit
from evalkit._util.options import UserPath
from evalkit.core.case import fingerprint
from evalkit.evalsets import read_evalset
from evalkit.job.job import Job
from evalkit.parts.task import ANSWERING_KEYS, CASE_KEYS, Task
from evalkit.stats.figures import count_errors
from evalkit.store.outcome import Outcome
from evalkit.store.records import Exam


class Ask(Task):
    """Put the conversations of a file to the agent, even those that no judge can grade."""

    name = "ask"
    reads = ANSWERING_KEYS
    instead = dict.fromkeys(CASE_KEYS, "It puts all of ask.file to the agent.")
    example = "agent.path=my_agent world=evalset ask.file=questions.csv"
    converses = takes_agent = True

    class Options(Task.Options):
        file: UserPath | None = None

    async def perform(self, job: Job) -> Outcome:
        from evalkit.job import prepare
        from evalkit.job.launch import launch
        from evalkit.reports import scoreboard
        from evalkit.runner.context import NothingToGrade
        from evalkit.runner.exam import Run

        settings, file = job.settings, self.options.file
        if not (cases := read_evalset(file) if file else []):
            raise BadInput("task=ask needs ask.file=FILE: an evalset or a table of what to ask.")
        context = prepare.build_context(settings, job.agent)
        with suppress(NothingToGrade):
            context.check_cases(cases)
        for case in cases if context.remote else ():  # those too that no judge can grade
            context.check_remote(case)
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
            await run.run_cases(exam, cases, instructions)
            attempts = run.history.attempts(exam)
            for turn in (turn for each in attempts for turn in each.transcript.turns):
                terminal.say(f"User: {turn.user}", "dim")
                for text in turn.said or [""]:
                    terminal.say(f"Agent: {text}")
            scoreboard.show(run.history, exam)
            unanswered = any(each.transcript.error for each in attempts)
            return Exit.INCOMPLETE if unanswered or count_errors(attempts) else Exit.DONE

        return await launch(settings, context, work, {"cases": mark, "instruction": instructions})
