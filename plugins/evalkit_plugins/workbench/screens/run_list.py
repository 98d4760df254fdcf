"""Runs: find runs, and pick two to compare."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from evalkit._util.errors import BadInput
from evalkit.store.folder import RunFolder
from evalkit.store.locate import stored_runs
from evalkit.store.run_ref import RunRef
from evalkit_plugins.workbench.labels import has_labels
from evalkit_plugins.workbench.pages import respond
from evalkit_plugins.workbench.run_rows import RunRow
from evalkit_plugins.workbench.workbench import CurrentWorkbench

router = APIRouter()

PAGE = 30

_VIEWS: dict[str, tuple[str, Callable[[RunRow], bool]]] = {
    "runs": ("All but tries", lambda row: not row.is_try),
    "tries": ("Tries", lambda row: row.is_try),
    "labelled": ("With labels or notes", lambda row: has_labels(row.folder)),
    "unfinished": ("Not finished", lambda row: row.state != "finished"),
}


@router.get("/runs")
def show_list(
    workbench: CurrentWorkbench,
    q: str = "",
    show: Literal["runs", "tries", "labelled", "unfinished"] = "runs",
    skip: Annotated[int, Query(ge=0, le=10**6)] = 0,
    run: Annotated[list[str] | None, Query()] = None,
) -> HTMLResponse:
    """`run` names the ticked ones, which stay in the table on every page and under any filter."""
    folders, ticked = stored_runs(workbench.runs_dir)[::-1], run or []
    damaged: dict[str, None] = {}
    found = (row for row in _read(folders, damaged) if _VIEWS[show][1](row) and row.matches(q))
    rows = list(islice(found, skip, skip + PAGE))
    elsewhere = set(ticked) - {row.name for row in rows}
    return respond(
        "runs.html",
        project=workbench.project,
        kept=list(_read([each for each in folders if each.path.name in elsewhere], damaged)),
        rows=rows,
        ticked=ticked,
        newer=max(skip - PAGE, 0) if skip else None,
        older=skip + PAGE if next(found, None) else None,
        damaged=damaged,
        has_runs=bool(folders),
        query=q,
        show=show,
        views={name: words for name, (words, _) in _VIEWS.items()},
        has_labels=has_labels,
        read_ref=RunRef.read,
    )


def _read(folders: list[RunFolder], damaged: dict[str, None]) -> Iterator[RunRow]:
    """One by one, so that a page reads no more runs than it takes to fill it."""
    for folder in folders:
        try:
            row = RunRow.read(folder)
        except BadInput as error:
            damaged[str(error)] = None
        else:
            if not row.manifest.is_sweep:
                yield row
