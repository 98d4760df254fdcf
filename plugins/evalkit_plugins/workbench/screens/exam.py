"""Exam: what the project is, how the live agent does, and what mends each finding."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from evalkit.core.expectations import describe_unchecked
from evalkit.core.route import Team
from evalkit.reports.coverage import tabulate_coverage
from evalkit.reports.html.cases import PAGE, write_gist, write_title
from evalkit.reports.html.markup import link_case, load_macros
from evalkit.tasks.probe import display as probe_wording
from evalkit.tasks.probe.record import Probes
from evalkit.tasks.probe.saving import name_probe
from evalkit.tasks.verify.weak import NEEDS_MODEL
from evalkit_plugins.workbench.checks import DRAFTS, Checks, Name
from evalkit_plugins.workbench.curating import actions, stubs
from evalkit_plugins.workbench.curating.change import changing
from evalkit_plugins.workbench.curating.listing import get_listing
from evalkit_plugins.workbench.estimates import Spending
from evalkit_plugins.workbench.findings import Findings
from evalkit_plugins.workbench.guard import NotFound
from evalkit_plugins.workbench.pages import Next, respond
from evalkit_plugins.workbench.workbench import CurrentWorkbench

router = APIRouter(prefix="/exam")

_WORDING = {
    "row": load_macros("case.html").row,
    "link_case": link_case,
    "find_missing": stubs.find_missing,
    "name_probe": name_probe,
    "write_gist": write_gist,
    "write_title": write_title,
    "describe_unchecked": describe_unchecked,
    "tabulate_coverage": tabulate_coverage,
    "probe_wording": probe_wording,
    "needs_model": NEEDS_MODEL,
    "drafts": DRAFTS,
}


@router.get("")
def show(workbench: CurrentWorkbench) -> HTMLResponse:
    checks = Checks(workbench)
    project, results = checks.project, checks.results
    run, probed = (each.run if each else None for each in (results["examine"], results["probe"]))
    return respond(
        "exam.html",
        project=project,
        agents=sorted(Team(project.own).agents),
        cases=checks.cases,
        unanswered=stubs.list_unanswered(project) if project.tools.live is None else [],
        listing=probed and get_listing(project.world),
        results=results,
        estimates={name: checks.find_estimate(name) for name in results},
        run=run,
        is_current=bool(checks.current_exam),
        findings=run and Findings.of(run.history),
        probes=probed and probed.history.read(Probes),
        view=run and run.make_view(),
        probe_view=probed and probed.make_view(),
        **_WORDING,
    )


@router.get("/group/{key}")
def show_group(
    workbench: CurrentWorkbench, key: str, skip: Annotated[int, Query(ge=0)] = 0
) -> HTMLResponse:
    checks = Checks(workbench)
    result = checks.results["examine"]
    run = result.run if result else None
    if not (run and (group := Findings.of(run.history).find_group(key))):
        raise NotFound("The latest exam has no such answers. See Exam for what it found.")
    return respond(
        "exam_group.html",
        project=checks.project,
        result=result,
        run=run,
        view=run.make_view(),
        group=group,
        skip=skip,
        page=PAGE,
        **_WORDING,
    )


@router.post("/{name}/estimate")
def estimate(workbench: CurrentWorkbench, name: Name) -> Next:
    Checks(workbench).estimate(name)
    return Next()


@router.post("/{name}/start")
def start(workbench: CurrentWorkbench, name: Name, spending: Spending | None = None) -> Next:
    Checks(workbench).start(name, spending)
    return Next()


@router.post("/probes/{exam}/keep")
def keep_probe(workbench: CurrentWorkbench, exam: str) -> Next:
    result = Checks(workbench).results["probe"]
    history = result.run.history if result and result.run else None
    attempts = history.attempts(history.exams.get(exam)) if history else []
    if not (attempts and attempts[0].case.probe):
        raise NotFound("The latest probes do not have that one. Reload the page.")
    with changing(workbench) as change:
        actions.add(change, [name_probe(attempts[0].case)])
    return Next(address=f"/exam#{link_case(exam, kind='probe')}")
