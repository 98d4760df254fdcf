"""The life of a run: its folder is opened, the work is done, and it is closed whatever happens."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.digest import digest
from evalkit._util.errors import BadInput, Exit, Halt, describe
from evalkit._util.files import check_writable
from evalkit.config.settings import ComponentSpec
from evalkit.core.crashes import explain_exit
from evalkit.core.judge import Judge
from evalkit.reports import closing, stored
from evalkit.reports.mlflow.writer_client import WriterClient
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.store.folder import Journal, RunFolder
from evalkit.store.outcome import Interrupted, Outcome
from evalkit.store.provenance import new_manifest
from evalkit.store.records import End, Start

Work = Callable[[Run], Awaitable[Exit]]


async def execute_run(
    setup: RunContext,
    work: Work,
    *,
    name: str,
    identity: Mapping[str, object],
    source: str | None = None,
) -> Outcome:
    """Does the work in a new run folder, or in the one being resumed.

    `identity` holds, under the words that an error would use for them, the things that a resume
    must find unchanged. `source` is the id of a run whose transcripts the work judges.
    """
    folder = _open(setup, name, identity, source)
    closing.introduce(folder.manifest, setup.models.in_use)
    for note in dict.fromkeys(note for judge in setup.judge_set.judges for note in judge.notes):
        terminal.warn(note)
    if setup.examinee and setup.examinee.reset:
        terminal.say("Attempts run one at a time, because reset_data() resets what they share.")
    with folder.journal() as journal:
        journal.append(Start(at=datetime.now(UTC)))
        feed = WriterClient.start(folder, setup.settings.mlflow, setup.settings.runs_dir)
        run = Run(setup, folder, journal)

        async def close(code: Exit, message: str = "") -> Outcome:
            end = End(at=datetime.now(UTC), code=code, message=message)
            return await _close(run, journal, feed, end)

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


def _open(
    setup: RunContext, name: str, identity: Mapping[str, object], source: str | None
) -> RunFolder:
    settings = setup.settings
    config = settings.stored()
    prices = ("price_in", "price_out")
    choices = [
        {
            key: value
            for key, value in (config[role] or {}).items()
            if key not in prices and value is not None
        }
        for role in ("model", "coach", "grader")
    ]
    identity = {
        **identity,
        "model": [choices, [(each.role, each.name) for each in setup.models.in_use]],
        "judges": _chosen(settings.judge),
        "audit": [[each.label for each in setup.judge_set.audit], _chosen(settings.audit or [])],
        "seed": settings.seed,
        "repeats": settings.repeats,
    }
    marks = {what: digest(value) for what, value in identity.items()}
    if settings.resume:
        folder = RunFolder(Path(settings.resume))
        check_writable(folder.path, "resume", folder=True)
        if changed := [
            what for what, mark in folder.manifest.identity.items() if marks.get(what) != mark
        ]:
            raise BadInput(
                f"Cannot resume {folder.path}: its {' and '.join(changed)} changed, so old and new "
                "attempts would not be comparable. Undo the change, or start a new run."
            )
        return folder
    check_writable(settings.runs_dir, "runs_dir", folder=True)
    if settings.cache is True:
        check_writable(settings.cache_folder, "cache_dir", folder=True)
    manifest = new_manifest(
        name=name,
        task=settings.task,
        config=config,
        overrides=settings.overrides,
        models=setup.models.in_use,
        agent=setup.examinee.name if setup.examinee else None,
        identity=marks,
        sweep=settings.sweep,
        source=source,
    )
    return RunFolder.create(settings.runs_dir, manifest)


def _chosen(judges: list[ComponentSpec[Judge]]) -> list[object]:
    return [[j.name, j.options.model_dump(mode="json", exclude_defaults=True)] for j in judges]


async def _close(run: Run, journal: Journal, feed: WriterClient | None, end: End) -> Outcome:
    try:
        run.book_usage()
        journal.append(end)
        stored.write_pages(run.folder, run.history)
    except Halt as halt:  # the disk is full; what is stored so far can still be resumed
        end = end.model_copy(
            update={"code": Exit.worst([end.code, halt.code]), "message": str(halt)}
        )
        run.history.add(end)
    if run.setup.examinee:
        await run.setup.examinee.close()
    await run.setup.models.close()
    problem = await asyncio.to_thread(feed.finish) if feed else None
    report = stored.json_report(run.folder, run.history)
    with suppress(Halt):
        stored.write_json_report(run.folder, report)
    closing.take_leave(run.folder, run.history, problem)
    return Outcome(end.code, report, run.history)
