"""Two runs side by side, as `task=compare` shows them, but for their sealed cases."""

from evalkit._util.errors import BadInput
from evalkit.job.selection import check_comparable
from evalkit.reports.html.markup import Wrap
from evalkit.store.earlier import EarlierRun
from evalkit.tasks.compare.page import page
from evalkit.tasks.compare.pairing import compare
from evalkit.tasks.compare.perform import list_guarded
from evalkit_plugins.workbench.unsealed import UnsealedRun
from evalkit_plugins.workbench.workbench import Workbench


def render_comparison(
    workbench: Workbench, baseline: UnsealedRun, run: UnsealedRun, wrap: Wrap
) -> str:
    settings, old, new = workbench.project.settings, _as_earlier(baseline), _as_earlier(run)
    check_comparable(old, new)
    found = compare(
        old, new, guarded=list_guarded(settings), only=None, margin=None, seed=settings.seed
    )
    return page(found, old, new, wrap)


def _as_earlier(run: UnsealedRun) -> EarlierRun:
    if not (run.history.main and run.attempts):
        raise BadInput(f"{run.history.manifest.name} has no unsealed answer to compare.")
    return EarlierRun(run.folder, run.history, run.history.main, run.attempts)
