"""A comparison as a page, made of the same parts as the gate's."""

from pathlib import Path, PurePath

from evalkit.gate.finding import TONES
from evalkit.reports import usage_change
from evalkit.reports.flips import Side
from evalkit.reports.html import changed, diff
from evalkit.reports.html.markup import Wrap, document, render
from evalkit.store.earlier import EarlierRun
from evalkit.store.run_ref import RunRef
from evalkit.tasks.compare import wording
from evalkit.tasks.compare.record import Comparison


def page(
    comparison: Comparison, baseline: EarlierRun, run: EarlierRun, wrap: Wrap = document
) -> str:
    judges = wording.list_judge_flips(comparison)
    sides = Side("Baseline", baseline.history, baseline.exam), Side("Run", run.history, run.exam)
    folders = (PurePath(each.run_dir).name for each in (comparison.baseline, comparison.run))
    body = render(
        Path(__file__).with_name("comparison.html"),
        tone=TONES[comparison.finding],
        headline=comparison.headline,
        reasons=wording.list_reasons(comparison, str),
        caveats=list(wording.caveats(comparison, str)),
        judges=judges,
        diff=diff.section(baseline.exam.instructions, run.exam.instructions),
        changed=changed.section(judges, sides, [RunRef.read(e.folder) for e in (baseline, run)]),
        tables={
            "Figures": (wording.FIGURES, wording.figures(comparison, str)),
            "Cost, tokens and latency": (
                usage_change.list_headers("run"),
                usage_change.list_rows(comparison.usage),
            ),
            "What else differs": (
                ["config", "baseline", "run"],
                [["folder", *folders], *wording.config(comparison, str)],
            ),
            "Each run's usage": (["usage", "baseline", "run"], wording.cost(comparison)),
        },
        in_mlflow=wording.IN_MLFLOW,
        mlflow_url=comparison.mlflow_url,
    )
    title = "{1} against {0}".format(*wording.name_sides(comparison))
    return wrap(title, body, simulated=comparison.simulated)
