"""`task=harvest`: production failures become cases."""

from pathlib import Path
from tempfile import TemporaryDirectory

from evalkit._util.errors import BadInput, Exit, Halt
from evalkit.config.settings import Settings
from evalkit.job.launch import launch
from evalkit.job.prepare import build_judging_context
from evalkit.runner.exam import Run
from evalkit.store.outcome import Outcome
from evalkit_plugins.harvest import display
from evalkit_plugins.harvest.harvester import Harvester
from evalkit_plugins.harvest.options import HarvestOptions
from evalkit_plugins.harvest.output import HarvestFile
from evalkit_plugins.harvest.spool import EventSpool
from evalkit_plugins.harvest.tally import Example, Rows, Tally


async def perform(settings: Settings, options: HarvestOptions) -> Outcome:
    if settings.source is None:
        raise BadInput("task=harvest needs a source. Choose one, as in source=file.")
    source = settings.source.part(settings.source.options)
    output = HarvestFile(options.out)
    passing = HarvestFile(options.passing_out, "harvest.passing_out") if options.passing else None
    if passing and passing.path == output.path:
        raise BadInput("harvest.passing_out is the file of failures. Set it to another.")
    context = build_judging_context(settings)

    async def work(run: Run) -> Exit:
        tally = Tally(source=source.origin, out=str(options.out))
        harvester = Harvester(run, options, output, tally)
        try:
            await harvester.judge_all(spool.conversations())
        finally:
            try:
                harvester.write()
                if passing:
                    harvester.write_passing(passing)
            finally:
                tally.rows = Rows(read=spool.rows, doubled=spool.doubled, broken=spool.broken)
                tally.broken = [Example(where=b.place, why=b.why) for b in spool.first_broken]
                harvester.store()
                run.note(tally)
                display.show(tally, simulated=run.folder.manifest.simulated)
        return _exit_code(tally, context.models.tracker.halt)

    # Rows are as the users wrote them, so they wait in a private folder and not in the run's.
    with TemporaryDirectory(prefix="evalkit-") as scratch:
        spool = EventSpool(Path(scratch))
        try:
            await spool.fill(source)
        except OSError as error:
            raise BadInput(
                f"Cannot copy the rows of {source.origin} to {scratch}: {error.strerror or error}. "
                "Check the source, or set TMPDIR to a disk with room."
            ) from None
        identity = {"replacement of personal data": options.replace_personal}
        return await launch(settings, context, work, identity)


def _exit_code(tally: Tally, halt: Halt | None) -> Exit:
    if halt:
        raise halt
    ungraded = tally.skipped.get("no_judge")
    if ungraded and tally.counts["skipped"] == tally.conversations:
        raise Halt(
            f"No judge can grade these conversations ({ungraded.examples[0].why}). "
            "Choose one that needs no reference, such as judge=rubric.",
            Exit.BAD_INPUT,
        )
    return Exit.INCOMPLETE if tally.counts["error"] else Exit.DONE
