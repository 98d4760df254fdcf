"""A word diff as a part of a page, or as a page of its own."""

from collections.abc import Mapping

from markupsafe import Markup

from evalkit.reports.html.markup import document, render
from evalkit.reports.word_diff import find_changes


def section(before: Mapping[str, str], after: Mapping[str, str]) -> Markup:
    """Both are instructions by the name of their agent."""
    return render("diff.html", changes=find_changes(before, after))


def page(title: str, before: Mapping[str, str], after: Mapping[str, str]) -> str:
    return document(title, Markup("<section>{}</section>").format(section(before, after)))
