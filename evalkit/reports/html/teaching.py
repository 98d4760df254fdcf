"""The teaching of a judge, as a part of the page."""

from markupsafe import Markup

from evalkit.reports import teaching as wording
from evalkit.reports.html.markup import render
from evalkit.store.history import History
from evalkit.store.teaching import Teaching


def section(history: History) -> Markup:
    if not (teaching := history.read(Teaching)):
        return Markup()
    diff = render("diff.html", changes=wording.find_rubric_changes(teaching))
    return render("teaching.html", teaching=teaching, wording=wording, diff=diff)
