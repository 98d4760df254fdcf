"""How far a run has come, and what can be done with it now."""

from dataclasses import dataclass

from evalkit._util.errors import Exit
from evalkit.stats.figures import error_causes
from evalkit_plugins.workbench.jobs import Job, spell_command
from evalkit_plugins.workbench.unsealed import UnsealedRun


@dataclass(frozen=True)
class Progress:
    job: Job | None
    """The latest that made or resumed the run. `None` for a run from a terminal."""
    run: UnsealedRun | None
    """`None` until the command has checked its input, and for good if it refused that."""
    running: bool

    @property
    def command(self) -> str:
        if self.job:
            return self.job.command
        return spell_command(self.run.history.manifest.overrides) if self.run else ""

    @property
    def finished(self) -> bool:
        end = self.run and self.run.history.end
        return bool(end and end.code in (Exit.DONE, Exit.NO) and not self.running)

    @property
    def stopped(self) -> bool:
        """By a person, a signal or a crash of the machine, and not by an error of its own."""
        if self.running or self.finished:
            return False
        if self.job and self.job.read_report() is None:  # such as a resume that was refused
            return self.job.was_stopped() or not self.job.read_errors()
        end = self.run and self.run.history.end
        return not end or end.code == Exit.INTERRUPTED

    @property
    def cut_short(self) -> str:
        """The warning of real tool calls that were under way when it was stopped, if any were."""
        end = self.run and self.run.history.end
        return end.message.partition(". ")[2] if end and end.code == Exit.INTERRUPTED else ""

    @property
    def problem(self) -> str:
        """Why it has not finished, if it will not by itself."""
        if self.running or self.finished:
            return ""
        if self.stopped:
            return "It was stopped before its end."
        if self.job and self.job.read_report() is None:
            return self.job.read_errors()
        end = self.run and self.run.history.end
        return (end and end.message) or self._explain_errors()

    def _explain_errors(self) -> str:
        assert self.run
        history = self.run.history
        attempts = (each for exam in history.exams.values() for each in history.attempts(exam))
        causes = [cause for cause, _ in error_causes(attempts).most_common(1)]
        return " ".join(["Some attempts got no verdict, which is no failure.", *causes])
